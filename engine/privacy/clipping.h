#pragma once

#include "engine/compute/tensor.h"
#include "engine/spec/experiment.h"

namespace noisefloor {

/// Scales each example's gradient to a norm of at most C.
class Clipping {
 public:
  Clipping(const PrivacySpec& privacy, std::int64_t groups, at::Device device);

  /// From squared norms [groups, n] to the factors [groups, n] that scale each layer's part. C is
  /// one float on the device.
  Tensor factors(const Tensor& squared_norms, const Tensor& max_grad_norm) const;

 private:
  enum class Rule { none, flat, per_layer, automatic };

  Rule rule_;
  Tensor shares_;  ///< [groups, 1] of norm 1, so that the layers' bounds together have norm C.
};

/// Adaptive clipping (Andrew, Thakkar, McMahan and Ramaswamy 2021) releases a noisy count beside
/// the noisy sum. Each example adds ±½ to the count, so the two together are one Gaussian mechanism
/// of multiplier σ if the sum gets this multiplier (their Theorem 1). Needs 2·count_noise > σ.
double gradient_noise_multiplier(double noise_multiplier, double count_noise);

}  // namespace noisefloor
