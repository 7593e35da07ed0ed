#include "engine/export/onnx_graph.h"

#ifdef NOISEFLOOR_HAS_PROTOBUF
#include <google/protobuf/unknown_field_set.h>

// The numbers of the fields are those of onnx.proto.
namespace noisefloor {
namespace {

using Field = std::pair<int, std::variant<std::int64_t, std::string>>;

std::string message(const std::vector<Field>& fields) {
  google::protobuf::UnknownFieldSet set;
  for (const auto& [number, value] : fields) {
    if (const auto* bytes = std::get_if<std::string>(&value)) {
      set.AddLengthDelimited(number, *bytes);
    } else {
      set.AddVarint(number, std::get<std::int64_t>(value));
    }
  }
  std::string bytes;
  if (!set.SerializeToString(&bytes)) throw std::runtime_error("the model is too large for ONNX");
  return bytes;
}

template <typename T>
std::string repeated(int number, const std::vector<T>& values) {
  std::string bytes;
  for (const T& value : values) bytes += message({{number, value}});
  return bytes;
}

std::string value_info(const std::string& name, OnnxGraph::Type type, std::int64_t width) {
  const std::string shape = message({{1, message({{2, "rows"}})}, {1, message({{1, width}})}});
  return message({{1, name}, {2, message({{1, message({{1, type}, {2, shape}})}})}});
}

std::string attribute_message(const OnnxGraph::Attribute& attribute) {
  const auto& [name, value] = attribute;
  if (const auto* number = std::get_if<std::int64_t>(&value))
    return message({{1, name}, {20, 2}, {3, *number}});
  if (const auto* texts = std::get_if<OnnxGraph::Names>(&value))
    return message({{1, name}, {20, 8}}) + repeated(9, *texts);
  return message({{1, name}, {20, 7}}) + repeated(8, std::get<std::vector<std::int64_t>>(value));
}

}  // namespace

std::string OnnxGraph::input(const std::string& name, Type type, std::int64_t width) {
  graph_ += message({{11, value_info(name, type, width)}});
  return name;
}

void OnnxGraph::output(const std::string& name, const std::string& value, Type type,
                       std::int64_t width) {
  apply("Identity", {value}, {}, name);
  graph_ += message({{12, value_info(name, type, width)}});
}

std::string OnnxGraph::constant(Type type, const std::vector<std::int64_t>& shape,
                                const Names& data) {
  std::string name = new_name();
  graph_ += message({{5, repeated(1, shape) + message({{2, type}, {8, name}}) +
                             repeated(type == text ? 6 : 9, data)}});
  return name;
}

std::string OnnxGraph::apply(const std::string& type, const Names& inputs,
                             const std::vector<Attribute>& attributes, std::string name) {
  if (name.empty()) name = new_name();
  std::string node =
      repeated(1, inputs) +
      message({{2, name}, {4, type}, {7, type == "LabelEncoder" ? "ai.onnx.ml" : ""}});
  for (const Attribute& attribute : attributes)
    node += message({{5, attribute_message(attribute)}});
  graph_ += message({{1, node}});
  return name;
}

std::string OnnxGraph::bytes() const {
  return message({{1, 8},
                  {2, "Noisefloor"},
                  {7, graph_ + message({{2, "model"}})},
                  {8, message({{1, ""}, {2, 17}})},
                  {8, message({{1, "ai.onnx.ml"}, {2, 2}})}});
}

}  // namespace noisefloor
#endif
