#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace noisefloor {

/// Builds an ONNX model (opset 17), one operator after another. Values are known by their names.
class OnnxGraph {
 public:
  /// As TensorProto.DataType numbers them.
  enum Type : std::uint8_t { float32 = 1, int64 = 7, text = 8, float64 = 11 };

  using Names = std::vector<std::string>;
  using Attribute =
      std::pair<std::string, std::variant<std::int64_t, std::vector<std::int64_t>, Names>>;

  /// Each has any number of rows of `width` values.
  std::string input(const std::string& name, Type type, std::int64_t width);
  void output(const std::string& name, const std::string& value, Type type, std::int64_t width);

  /// Without a `shape` it is a list.
  template <typename T>
  std::string constant(const std::vector<T>& values, const std::vector<std::int64_t>& shape = {}) {
    const Type type = std::is_same_v<T, float>    ? float32
                      : std::is_same_v<T, double> ? float64
                                                  : int64;
    return constant(type, shape.empty() ? std::vector<std::int64_t>{std::ssize(values)} : shape,
                    {{reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)}});
  }
  std::string constant(const Names& texts) { return constant(text, {std::ssize(texts)}, texts); }

  /// Adds an operator, and gives the name of its one output.
  std::string apply(const std::string& type, const Names& inputs,
                    const std::vector<Attribute>& attributes = {}, std::string name = {});

  std::string bytes() const;

 private:
  std::string constant(Type type, const std::vector<std::int64_t>& shape, const Names& data);
  std::string new_name() { return "noisefloor/" + std::to_string(names_++); }

  std::string graph_;  ///< A serialised GraphProto, to which more fields can be appended.
  int names_ = 0;
};

}  // namespace noisefloor
