#pragma once

#include "engine/nn/layers/layer.h"
#include "engine/nn/safetensors.h"

namespace noisefloor {

/// Trainable weights that no layer reads and no export holds, for an audit's canaries. They start
/// at zero, and come last in Model::values.
struct CanaryWeights {
  std::int64_t count = 0;   ///< In each group.
  std::int64_t groups = 0;  ///< Group i is clipped with the i-th layer that trains.
  /// Records one group's per-example gradients, as a layer would.
  std::function<void(const Parameter&, Pass&)> record;
};

/// A parameter's starting value in PyTorch's layout, or an undefined tensor. A frozen parameter
/// shares its memory where it can, and never writes to it.
using InitialWeights = std::function<Tensor(const Parameter&)>;

/// A layer list with its weights, on a device.
class Model {
 public:
  /// Initialises each weight that `initial` does not supply from PyTorch's default distribution,
  /// with a random stream of its own under `key`.
  Model(const Json& layers, TensorSpec input, const Key& key, at::Device device,
        const CanaryWeights& canaries = {}, const InitialWeights& initial = {});

  /// For layers that are built already, and whose starting weights are all in `initial`.
  Model(ModelLayout layout, Sequence layers, at::Device device, const CanaryWeights& canaries,
        const InitialWeights& initial);

  Tensor forward(const Tensor& x, Pass& pass) const { return layers_.forward(x, pass); }

  const Sequence& layers() const { return layers_; }
  /// Whether no layer is imported, or comes from register_layer.
  bool is_built_in() const { return layout_.is_built_in; }
  /// Whether a layer comes from register_layer.
  bool has_users_code() const { return !layout_.is_built_in && !is_imported_; }

  /// How many of the first layers are fixed and costly, so that their output is worth keeping.
  std::size_t fixed_layers() const;
  /// Removes and returns the fixed layers. From then on the model's input is their output.
  Sequence split_off_fixed();
  /// Puts a layer without parameters before the others.
  void prepend(std::unique_ptr<Layer> layer);

  /// Leaves every trainable parameter's per-example gradients in `pass`.
  void backward(const Tensor& grad_output, Pass& pass) const {
    layers_.backward(grad_output, pass);
    for (const Parameter& weights : canaries_) record_canaries_(weights, pass);
  }

  /// Every trainable value in one flat tensor, which the parameters are views of.
  const Tensor& values() const { return values_; }
  const std::deque<Parameter>& parameters() const { return layout_.parameters; }
  std::int64_t group_count() const { return std::ssize(layout_.groups); }

  /// Views of the weights under the names, and in the layouts, of the matching nn.Sequential.
  /// A pretrained or imported model's frozen ones are left out, here and in load.
  NamedTensors weights() const;
  /// Refuses a set that lacks a weight, has an extra one, or has one of another shape.
  void load(const NamedTensors& weights);

 private:
  void allocate(const Key* key, at::Device device, const CanaryWeights& canaries,
                const InitialWeights& initial);
  bool is_own(const Parameter& parameter) const { return parameter.trainable || !is_pretrained_; }

  bool is_pretrained_;
  bool is_imported_ = false;
  ModelLayout layout_;
  Sequence layers_;
  Tensor values_;
  std::vector<Parameter> canaries_;
  decltype(CanaryWeights::record) record_canaries_;
};

}  // namespace noisefloor
