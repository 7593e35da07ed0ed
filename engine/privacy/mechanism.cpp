#include "engine/privacy/mechanism.h"

#include "engine/privacy/clipping.h"
#include "engine/spec/settings.h"

namespace noisefloor {

SubsampledGaussian::SubsampledGaussian(const RunPlan& plan, std::int64_t units, std::int64_t values)
    : experiment_(plan.experiment),
      sample_rate_(plan.sample_rate),
      sampler_(units, sample_rate_),
      noise_(/*is_hardened=*/plan.certificate.has_value(), values) {}

Tensor SubsampledGaussian::sample(const StepKey& key) {
  noise_.begin(key.key, key.step);
  return at::tensor(sampler_.batch(key.key, key.step), at::kLong);
}

SubsampledGaussian::Lengths SubsampledGaussian::add_noise_and_update(const StepKey& key,
                                                                     const Tensor& sums,
                                                                     double max_grad_norm,
                                                                     UpdateRule rule) const {
  double sigma = key.event.noise_multiplier;
  // With adaptive clipping, the sum and a count share the step's σ.
  if (adapts_bound()) sigma = gradient_noise_multiplier(sigma, count_noise(experiment_, sigma));
  rule.deviation = sigma > 0 ? static_cast<float>(sigma * max_grad_norm) : 0;
  rule.scale = 1 / static_cast<float>(*experiment_.training.batch_size);
  return {noisy_update(sums, noise_, rule),
          rule.deviation * std::sqrt(static_cast<double>(sums.size(1)))};
}

double SubsampledGaussian::next_bound(const StepKey& key, double max_grad_norm,
                                      std::int64_t unclipped, std::int64_t drawn) const {
  double normal = 0;
  fill_gaussian({&key.key, Purpose::clip_count, static_cast<std::uint32_t>(key.step)}, 0,
                std::span(&normal, 1));
  // Each unit adds +½ to the count if it was not clipped, and −½ if it was.
  const double count = static_cast<double>(unclipped) - static_cast<double>(drawn) / 2;
  const double noisy =
      with_hardened_noise(count, count_noise(experiment_, key.event.noise_multiplier), normal);
  const auto batch_size = static_cast<double>(*experiment_.training.batch_size);
  const double share_unclipped = std::clamp(noisy / batch_size + 0.5, -0.5, 1.5);
  const PrivacySpec& privacy = experiment_.privacy;
  const double factor =
      std::exp(-privacy.clip_learning_rate * (share_unclipped - privacy.target_quantile));
  const Setting& range = experiment_setting("privacy.max_grad_norm");
  return std::clamp(max_grad_norm * factor, range.least, range.most);
}

}  // namespace noisefloor
