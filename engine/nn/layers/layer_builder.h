#pragma once

#include <deque>
#include <map>

#include "engine/nn/layers/parameter.h"
#include "engine/spec/model_summary.h"

namespace noisefloor {

class Layer;
class Sequence;
struct LayerType;

inline constexpr std::size_t max_layers = 2000;

/// The parameters and the sizes that building a layer list collects.
struct ModelLayout {
  std::deque<Parameter> parameters;
  std::vector<LayerSummary> summaries;
  std::vector<std::string> groups;      ///< The names of the layers that own trainable parameters.
  std::int64_t values_per_example = 0;  ///< Roughly what a training pass holds for one example.
  bool is_sequential = false;
  bool is_built_in = true;
};

/// What a layer's constructor is given. An InputError from the constructor becomes a LayerError.
class LayerBuilder {
 public:
  /// Builds `layers` for the input `spec`, and updates `spec` to describe their output.
  static Sequence build(const Json& layers, TensorSpec& spec, ModelLayout& layout,
                        const std::string& prefix = "", bool frozen = false);

  /// Parameters that exist already, by the names that a layer declares them under.
  using Given = std::map<std::string, Parameter*>;
  /// Builds one layer around given parameters, which other layers may share.
  static std::unique_ptr<Layer> build_on(const LayerType& type, const Json& layer,
                                         const TensorSpec& input, const Given& given,
                                         ModelLayout& layout);

  /// The argument's checked value, or its default.
  template <typename T>
  T get(const std::string& key) const {
    return arguments_.at(key).get<T>();
  }
  const Json& operator[](const std::string& key) const { return arguments_.at(key); }

  /// An argument of Setting::Kind::sizes, for each of `axes`.
  Shape sizes(const std::string& key, std::size_t axes) const;

  const TensorSpec& input() const { return input_; }
  /// Starts as a copy of the input. The constructor changes it to describe its output.
  TensorSpec& output() { return output_; }

  /// The input's shape. Refuses token ids, and any number of axes outside the range.
  const Shape& expect_axes(std::size_t least, std::size_t most, std::string_view meaning) const;

  /// Refuses this layer, and offers the layers that would serve in its place.
  [[noreturn]] void refuse_with_fix(const std::string& reason, Json fix) const;

  /// `shape` is PyTorch's. With `channels_last`, axis 1 is stored last.
  const Parameter* parameter(const std::string& name, Shape shape, Start start,
                             bool channels_last = false);

  /// Values that come with the weights, and never train.
  const Parameter* constant(const std::string& name, Shape shape, Start start);

  /// A weight [outputs, inputs…] that is applied at `positions` and reported by Pass::record_outer.
  const Parameter* matrix(const std::string& name, Shape shape, Start start, std::int64_t positions,
                          bool channels_last = false);

  /// Like build, for the nested layer list in argument `key`.
  Sequence sequence(const std::string& key, TensorSpec& spec);

  /// Builds a sub-layer, whose parameters count as this layer's.
  template <typename Part, typename... Arguments>
  std::unique_ptr<Layer> part(bool follows_a_part, Arguments&&... arguments);

  /// Notes that the layer loops over positions, as an RNN does. Each iteration has an overhead, so
  /// such a model needs larger chunks.
  void count_as_sequential() { layout_.is_sequential = true; }

  /// Notes that a pass holds this many values for each example, beyond the output.
  void count_memory(std::int64_t values) { layout_.values_per_example += values; }
  void set_norm_method(const std::string& method);

  /// A number that no other layer of the model has, for a random stream.
  std::int64_t id() const { return static_cast<std::int64_t>(row_); }

 private:
  LayerBuilder(ModelLayout& layout, std::string name, const TensorSpec& input, bool frozen);
  std::unique_ptr<Layer> make(const LayerType& type, const Json& layer);
  void read_arguments(const LayerType& type, const Json& layer);
  Parameter* declare(const std::string& name, Shape shape, Start start, bool channels_last);
  LayerSummary& summary() const { return layout_.summaries[row_]; }

  ModelLayout& layout_;
  std::size_t row_;
  Json arguments_;
  TensorSpec input_;
  TensorSpec output_;
  bool frozen_;
  bool is_tied_ = false;
  const Given* given_ = nullptr;
};

}  // namespace noisefloor
