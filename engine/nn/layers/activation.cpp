#include <ATen/ops/elu.h>
#include <ATen/ops/elu_backward.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/gelu_backward.h>
#include <ATen/ops/leaky_relu.h>
#include <ATen/ops/leaky_relu_backward.h>
#include <ATen/ops/sigmoid_backward.h>
#include <ATen/ops/silu.h>
#include <ATen/ops/silu_backward.h>
#include <ATen/ops/tanh_backward.h>
#include <ATen/ops/threshold_backward.h>

#include "engine/compute/kernels/dispatch.h"
#include "engine/compute/kernels/fused_layers.h"
#include "engine/nn/layers/layer.h"

namespace noisefloor {
namespace {

/// `option` is the value of the activation's one argument, if it has one.
struct Rule {
  Tensor (*function)(const Tensor& x, const Json& option);
  /// The input's gradient, from the output's and from the input or the output.
  Tensor (*gradient)(const Tensor& grad_output, const Tensor& kept, const Json& option);
  bool keeps_output;
  /// If it is set, the CPU takes the function and its derivative from it, unless `option` is
  /// "tanh".
  std::pair<Tensor, Tensor> (*with_derivative)(const Tensor& x) = nullptr;
};

class Activation final : public Layer {
 public:
  Activation(LayerBuilder& builder, const Rule& rule, const std::string& option)
      : Layer(builder), rule_(rule), option_(option.empty() ? Json() : builder[option]) {
    builder.expect_axes(1, 8, "numbers");
  }

  Tensor forward(const Tensor& x, Pass& pass) const override {
    if (is_fused(x)) {
      auto [y, slope] = rule_.with_derivative(x);
      pass.save(*this, {slope});
      return y;
    }
    Tensor y = rule_.function(x, option_);
    pass.save(*this, {rule_.keeps_output ? y : x});
    return y;
  }

  Tensor backward(const Tensor& grad_output, Pass& pass) const override {
    const Tensor kept = pass.take(*this)[0];
    return is_fused(kept) ? kept.mul_(grad_output) : rule_.gradient(grad_output, kept, option_);
  }

 private:
  bool is_fused(const Tensor& x) const {
    return rule_.with_derivative != nullptr && option_ != "tanh" && uses_simd(x);
  }

  Rule rule_;
  Json option_;
};

LayerType activation(std::string name, std::string summary, const Rule& rule,
                     std::vector<Setting> arguments = {}) {
  const std::string option = arguments.empty() ? "" : arguments[0].key;
  return {std::move(name), std::move(summary), std::move(arguments),
          maker<Activation>(rule, option)};
}

}  // namespace

std::vector<LayerType> activation_layers() {
  using In = const Tensor&;
  using Option = const Json&;
  return {
      activation("tanh", "Squashes to (−1, 1). Its bound suits clipped training.",
                 {[](In x, Option) { return fast_tanh(x); },
                  [](In g, In y, Option) { return at::tanh_backward(g, y); }, true}),
      activation("relu", "max(x, 0).",
                 {[](In x, Option) { return x.relu(); },
                  [](In g, In y, Option) { return at::threshold_backward(g, y, 0); }, true}),
      activation("sigmoid", "Squashes to (0, 1).",
                 {[](In x, Option) { return x.sigmoid(); },
                  [](In g, In y, Option) { return at::sigmoid_backward(g, y); }, true}),
      activation("silu", "x · sigmoid(x).",
                 {[](In x, Option) { return at::silu(x); },
                  [](In g, In x, Option) { return at::silu_backward(g, x); }, false}),
      activation(
          "gelu", "x · Φ(x), a smooth relu.",
          {[](In x, Option form) { return at::gelu(x, form.get<std::string>()); },
           [](In g, In x, Option form) { return at::gelu_backward(g, x, form.get<std::string>()); },
           false, fused_gelu},
          {argument::choice("approximate", "Whether Φ is approximated by tanh.",
                            {"none", "tanh"})}),
      activation("leaky_relu", "A relu with a slope below 0.",
                 {[](In x, Option slope) { return at::leaky_relu(x, slope.get<double>()); },
                  [](In g, In x, Option slope) {
                    return at::leaky_relu_backward(g, x, slope.get<double>(), false);
                  },
                  false},
                 {argument::number("negative_slope", "The slope below 0.", 0.01, -10, 10)}),
      activation("elu", "x above 0, and α·(eˣ − 1) below.",
                 {[](In x, Option alpha) { return at::elu(x, alpha.get<double>()); },
                  [](In g, In x, Option alpha) {
                    return at::elu_backward(g, alpha.get<double>(), 1, 1, false, x);
                  },
                  false},
                 {argument::number("alpha", "The depth that it falls to.", 1, 0, 100)}),
  };
}

}  // namespace noisefloor
