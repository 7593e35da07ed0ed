#pragma once

#include "engine/compute/kernels/product.h"
#include "engine/nn/layers/layer_builder.h"
#include "engine/nn/layers/layer_type.h"
#include "engine/nn/layers/pass.h"

namespace noisefloor {

/// A function of one example, applied to many. Tensors have PyTorch's axis order with the examples
/// first, and any strides. No row of a result may depend on another row.
///
/// A constructor reads its arguments, declares its parameters and its output's shape, and makes no
/// tensor: the window builds layers on its own thread to check a model.
class Layer {
 public:
  explicit Layer(const LayerBuilder& builder)
      : needs_input_gradient_(builder.input().needs_gradient) {}
  virtual ~Layer() = default;
  Layer(const Layer&) = delete;
  Layer& operator=(const Layer&) = delete;

  /// Whether each record's output may be computed once and cached, if all earlier layers allow that
  /// too. Only a layer with no parameters and no randomness may allow it.
  enum class Caching { never, harmless, worthwhile };
  virtual Caching caching() const { return Caching::never; }

  /// Makes any constant tensors, once, before the first forward pass.
  virtual void prepare(at::Device /*device*/) {}

  virtual Tensor forward(const Tensor& x, Pass& pass) const = 0;

  /// Records the parameters' per-example gradients in `pass`, and returns the input's gradient if
  /// needs_input_gradient(). It must not change `grad_output`.
  virtual Tensor backward(const Tensor& grad_output, Pass& pass) const = 0;

  /// Whether something before this layer trains.
  bool needs_input_gradient() const { return needs_input_gradient_; }
  /// Whether this layer or something before it trains.
  bool runs_backward() const { return runs_backward_; }

 protected:
  /// For a model's first layer that has no builder.
  explicit Layer(bool runs_backward = false) : runs_backward_(runs_backward) {}

 private:
  friend class LayerBuilder;
  bool needs_input_gradient_ = false;
  bool runs_backward_ = false;
};

template <typename Part, typename... Arguments>
std::unique_ptr<Layer> LayerBuilder::part(bool follows_a_part, Arguments&&... arguments) {
  std::unique_ptr<Layer> made =
      std::make_unique<Part>(*this, std::forward<Arguments>(arguments)...);
  made->runs_backward_ = input_.needs_gradient || summary().trains;
  if (follows_a_part) made->needs_input_gradient_ = made->runs_backward_;
  return made;
}

/// Layers one after another.
class Sequence {
 public:
  void prepare(at::Device device) const {
    for (const auto& layer : layers) layer->prepare(device);
  }

  Tensor forward(Tensor x, Pass& pass) const {
    for (const auto& layer : layers) x = layer->forward(x, pass);
    return x;
  }

  Tensor backward(Tensor gradient, Pass& pass) const {
    for (std::size_t i = layers.size(); i > 0 && layers[i - 1]->runs_backward(); --i) {
      gradient = layers[i - 1]->backward(gradient, pass);
    }
    return gradient;
  }

  std::vector<std::unique_ptr<Layer>> layers;
};

/// [n, C, …] → [n, positions, C], contiguous. It copies nothing if x came from channels_first.
inline Tensor channels_last(const Tensor& x) {
  return x.movedim(1, -1).contiguous().view({x.size(0), -1, x.size(1)});
}

/// [n, positions, C] → a view as [n, C, …], for an example of `shape`.
inline Tensor channels_first(const Tensor& x, const Shape& shape) {
  Shape sizes = shape;
  sizes.front() = x.size(0);
  sizes.push_back(shape.front());
  return x.view(sizes).movedim(-1, 1);
}

/// x·Wᵀ + b over the last axis of x. `bias` may be null.
inline Tensor affine(const Tensor& x, const Tensor& weight, const Parameter* bias) {
  return product(x, weight.t(), bias != nullptr ? bias->value : Tensor());
}

}  // namespace noisefloor
