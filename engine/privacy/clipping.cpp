#include "engine/privacy/clipping.h"

namespace noisefloor {
namespace {

/// Norms are overstated by this factor, so that float32 rounding cannot let one exceed C.
constexpr double rounding_margin = 1 + 4e-6;

/// Keeps automatic clipping from blowing up a tiny gradient (Bu, Wang, Zha and Karypis 2023).
constexpr double automatic_stability = 0.01;

}  // namespace

Clipping::Clipping(const PrivacySpec& privacy, std::int64_t groups, at::Device device)
    : rule_(!privacy.enabled                  ? Rule::none
            : privacy.clipping == "per_layer" ? Rule::per_layer
            : privacy.clipping == "automatic" ? Rule::automatic
                                              : Rule::flat) {
  const Tensor bounds = privacy.layer_bounds.empty()
                            ? at::ones({groups}, at::kDouble)
                            : at::tensor(privacy.layer_bounds, at::kDouble);
  shares_ = (bounds / bounds.norm()).unsqueeze(1).to(device, at::kFloat);
}

Tensor Clipping::factors(const Tensor& squared_norms, const Tensor& max_grad_norm) const {
  if (rule_ == Rule::none) return at::ones(squared_norms.sizes(), squared_norms.options());
  if (rule_ == Rule::per_layer) {
    return (shares_ * max_grad_norm / squared_norms.sqrt().mul_(rounding_margin)).clamp_max_(1);
  }
  const Tensor norms = squared_norms.sum(0, true).sqrt_().mul_(rounding_margin);
  const Tensor divisor =
      rule_ == Rule::automatic ? norms.add_(automatic_stability) : norms.maximum(max_grad_norm);
  return (max_grad_norm / divisor).expand(squared_norms.sizes());
}

double gradient_noise_multiplier(double noise_multiplier, double count_noise) {
  if (noise_multiplier == 0) return 0;
  return noise_multiplier / std::sqrt(1 - std::pow(noise_multiplier / (2 * count_noise), 2));
}

}  // namespace noisefloor
