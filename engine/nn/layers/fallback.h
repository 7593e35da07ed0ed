#pragma once

#include "engine/nn/layers/layer.h"

namespace noisefloor {

/// The base of a layer that defines only its forward pass. It runs on one example at a time, so it
/// cannot mix examples, and autograd gives each example's gradient. That is correct but slow, so a
/// run that uses it shows a notice.
class FallbackLayer : public Layer {
 public:
  explicit FallbackLayer(LayerBuilder& builder);

  Tensor forward(const Tensor& x, Pass& pass) const final;
  Tensor backward(const Tensor& grad_output, Pass& pass) const final;

 protected:
  /// Call it from the constructor, once for each parameter.
  void declare(LayerBuilder& builder, const std::string& name, Shape shape, Start start);

  /// `example` has no axis of examples. `parameters` are in the order of their declaration. It must
  /// keep no state and draw no random numbers, and threads may call it at once.
  virtual Tensor apply(const Tensor& example, const std::vector<Tensor>& parameters) const = 0;

 private:
  std::vector<const Parameter*> parameters_;
};

}  // namespace noisefloor
