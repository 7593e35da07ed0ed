#include "engine/nn/layers/fallback.h"

#include <c10/core/GradMode.h>

namespace noisefloor {

FallbackLayer::FallbackLayer(LayerBuilder& builder) : Layer(builder) {
  builder.set_norm_method("fallback");
}

void FallbackLayer::declare(LayerBuilder& builder, const std::string& name, Shape shape,
                            Start start) {
  parameters_.push_back(builder.parameter(name, std::move(shape), start));
}

Tensor FallbackLayer::forward(const Tensor& x, Pass& pass) const {
  std::vector<Tensor> values;
  values.reserve(parameters_.size());
  for (const Parameter* parameter : parameters_) values.push_back(parameter->value);
  std::vector<Tensor> outputs = x.unbind(0);
  for (Tensor& example : outputs) example = apply(example, values);
  pass.save(*this, {x});
  return at::stack(outputs);
}

Tensor FallbackLayer::backward(const Tensor& grad_output, Pass& pass) const {
  const c10::AutoGradMode with_autograd(true);
  const Tensor x = pass.take(*this)[0];
  const auto gradient_of = [](const Tensor& leaf) {
    return leaf.grad().defined() ? leaf.grad() : at::zeros_like(leaf);
  };
  std::vector<Tensor> input_gradients;
  std::vector<std::vector<Tensor>> gradients(parameters_.size());
  for (std::int64_t i = 0; i < x.size(0); ++i) {
    const Tensor example = x[i].detach().requires_grad_(needs_input_gradient());
    std::vector<Tensor> leaves;
    leaves.reserve(parameters_.size());
    for (const Parameter* parameter : parameters_)
      leaves.push_back(parameter->value.detach().requires_grad_(parameter->trainable));
    if (const Tensor output = apply(example, leaves); output.requires_grad())
      output.backward(grad_output[i]);
    for (std::size_t k = 0; k < leaves.size(); ++k) gradients[k].push_back(gradient_of(leaves[k]));
    input_gradients.push_back(gradient_of(example));
  }
  for (std::size_t k = 0; k < parameters_.size(); ++k)
    pass.record(parameters_[k], at::stack(gradients[k]));
  return needs_input_gradient() ? at::stack(input_gradients) : Tensor();
}

}  // namespace noisefloor
