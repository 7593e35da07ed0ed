#pragma once

#include <deque>
#include <string>
#include <vector>

#include "engine/layers/parameter.h"
#include "engine/layers/signature.h"

namespace noisefloor {

class Layer;
class Sequence;
struct LayerType;

inline constexpr std::size_t max_layers = 2000;

/// What building a layer list leaves behind, besides the layers.
struct Blueprint {
  std::deque<Parameter> parameters;
  std::vector<LayerSummary> summaries;
  std::vector<std::string> groups;      ///< The names of the layers that own trainable parameters.
  std::int64_t values_per_example = 0;  ///< Roughly what a training pass holds for one example.
  bool is_sequential = false;
  bool is_built_in = true;
};

/// What a layer's constructor is given. An InputError from the constructor is tied to its layer.
class LayerBuilder {
 public:
  /// Builds `layers` for `signal`, which becomes their output.
  static Sequence build(const Json& layers, Signal& signal, Blueprint& blueprint,
                        const std::string& prefix = "", bool frozen = false);

  /// The argument's checked value, or its default.
  template <typename T>
  T get(const std::string& key) const {
    return arguments_.at(key).get<T>();
  }
  const Json& operator[](const std::string& key) const { return arguments_.at(key); }

  /// An argument of Setting::Kind::sizes, for each of `axes`.
  Shape sizes(const std::string& key, std::size_t axes) const;

  const Signal& input() const { return input_; }
  /// Starts as the input, and is the constructor's to change.
  Signal& output() { return output_; }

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

  /// Builds the layer list in argument `key`, for `signal`, which becomes its output.
  Sequence sequence(const std::string& key, Signal& signal);

  /// Builds a layer that this one is made of, and whose parameters count as this one's.
  template <typename Part, typename... Arguments>
  std::unique_ptr<Layer> part(bool follows_a_part, Arguments&&... arguments);

  /// Notes that the layer works through its positions one by one, so that a chunk must be large for
  /// each of those to be worth its overhead.
  void count_as_sequential() { blueprint_.is_sequential = true; }

  /// Notes that a pass holds this many values for each example, beyond the output.
  void keeps(std::int64_t values) { blueprint_.values_per_example += values; }
  void set_norm_method(const std::string& method);

  /// A number that no other layer of the model has, for a random stream.
  std::int64_t id() const { return static_cast<std::int64_t>(row_); }

 private:
  LayerBuilder(Blueprint& blueprint, std::string name, const Signal& input, bool frozen);
  std::unique_ptr<Layer> make(const Json& layer);
  void read_arguments(const LayerType& type, const Json& layer);
  Parameter* declare(const std::string& name, Shape shape, Start start, bool channels_last);
  LayerSummary& summary() const { return blueprint_.summaries[row_]; }

  Blueprint& blueprint_;
  std::size_t row_;
  Json arguments_;
  Signal input_;
  Signal output_;
  bool frozen_;
  bool is_tied_ = false;
};

}  // namespace noisefloor
