#pragma once

#include "engine/compute/random/poisson_sampler.h"
#include "engine/privacy/budget.h"
#include "engine/privacy/noisy_update.h"

namespace noisefloor {

/// The subsampled Gaussian mechanism of DP-SGD: a Poisson sampler, Gaussian noise, and the privacy
/// event of the two. They share one sample rate, and the noise takes its σ from the recorded event.
class SubsampledGaussian {
 public:
  /// `units` is the size of the training split, and `values` the number of trainable values.
  SubsampledGaussian(const RunPlan& plan, std::int64_t units, std::int64_t values);

  /// What one step at this σ costs.
  Phase event(double noise_multiplier) const { return {noise_multiplier, sample_rate_, 1}; }

  /// Begins a step, and gives the units of its batch, on the CPU.
  Tensor sample(const StepKey& key);

  /// Draws a part of the step's noise early, on a thread that would be idle. False if none is left.
  bool draw_noise_ahead(const StepKey& key) {
    return key.event.noise_multiplier > 0 && noise_.draw_ahead();
  }

  struct Lengths {
    Tensor signal;  ///< The norm of the clipped sum, on its device.
    double noise;   ///< The expected norm of the noise.
  };

  /// Adds noise of deviation σ·C to the sum, divides it by the expected batch size, and applies the
  /// optimizer's rule. One fused kernel does all three, and leaves `sums` zero.
  Lengths add_noise_and_update(const StepKey& key, const Tensor& sums, double max_grad_norm,
                               UpdateRule rule) const;

  bool adapts_bound() const {
    return experiment_.privacy.enabled && experiment_.privacy.clipping == "adaptive";
  }
  /// Adaptive clipping's next C, from a noisy count of the `drawn` units that were not clipped.
  double next_bound(const StepKey& key, double max_grad_norm, std::int64_t unclipped,
                    std::int64_t drawn) const;

 private:
  Experiment experiment_;
  double sample_rate_;
  PoissonSampler sampler_;
  StepNoise noise_;
};

}  // namespace noisefloor
