#include "engine/nn/layers/dropout.h"

#include "engine/nn/layers/layer.h"

namespace noisefloor {

Tensor dropout_mask(const Tensor& x, double p, std::int64_t part, const Pass& pass) {
  if (!pass.training() || p == 0) return {};
  const Tensor uniform = pass.draw().uniform(Purpose::dropout, part, x.numel() / x.size(0));
  return uniform.ge_(p).mul_(p < 1 ? 1 / (1 - p) : 0).view(x.sizes());
}

namespace {

class Dropout final : public Layer {
 public:
  explicit Dropout(LayerBuilder& builder)
      : Layer(builder), p_(builder.get<double>("p")), part_(builder.id() * masks_per_layer) {
    builder.count_memory(element_count(builder.expect_axes(1, 8, "numbers")));
  }

  Tensor forward(const Tensor& x, Pass& pass) const override {
    const Tensor mask = dropout_mask(x, p_, part_, pass);
    pass.save(*this, {mask});
    return masked(x, mask);
  }

  Tensor backward(const Tensor& grad_output, Pass& pass) const override {
    return masked(grad_output, pass.take(*this)[0]);
  }

 private:
  double p_;
  std::int64_t part_;
};

}  // namespace

std::vector<LayerType> dropout_layers() {
  return {{"dropout",
           "Zeroes values at random while training.",
           {argument::number("p", "The chance that a value is zeroed.", 0.5, 0, 1)},
           maker<Dropout>()}};
}

}  // namespace noisefloor
