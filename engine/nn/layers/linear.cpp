#include "engine/nn/layers/adapter.h"

namespace noisefloor {
namespace {

class Linear final : public Layer {
 public:
  explicit Linear(LayerBuilder& builder) : Layer(builder) {
    const Shape& shape = builder.expect_axes(1, 8, "features along its last axis");
    const std::int64_t inputs = shape.back();
    const auto outputs = builder.get<std::int64_t>("out_features");
    const Start start =
        builder.get<bool>("zero_init") ? Start::constant(0) : Start::for_fan_in(inputs);
    weight_ = builder.matrix("weight", {outputs, inputs}, start, element_count(shape) / inputs);
    if (builder.get<bool>("bias")) bias_ = builder.parameter("bias", {outputs}, start);
    adapters_ = Adapters(builder, *weight_, {"whole"}, element_count(shape) / inputs);
    builder.output().shape.back() = outputs;
  }

  Tensor forward(const Tensor& x, Pass& pass) const override {
    const Tensor input = x.contiguous();
    pass.save(*this, {trains(weight_) || !adapters_.empty() ? input : Tensor()});
    Tensor y = affine(input, weight_->value, bias_);
    adapters_.forward(input, y);
    return y;
  }

  Tensor backward(const Tensor& grad_output, Pass& pass) const override {
    const Tensor g = grad_output.contiguous();
    const Tensor input = pass.take(*this)[0];
    pass.record_outer(weight_, input, g);
    pass.record(bias_, g);
    Tensor grad_input = needs_input_gradient() ? product(g, weight_->value) : Tensor();
    adapters_.backward(input, g, grad_input, pass);
    return grad_input;
  }

 private:
  const Parameter* weight_ = nullptr;
  const Parameter* bias_ = nullptr;
  Adapters adapters_;
};

}  // namespace

std::vector<LayerType> linear_layers() {
  return {
      {"linear",
       "A matrix product over the last axis.",
       {argument::count("out_features", "The number of outputs."), argument::bias(),
        argument::flag("zero_init",
                       "Whether the weights start at zero, which suits only a last layer.", false)},
       maker<Linear>(),
       true}};
}

}  // namespace noisefloor
