#include "engine/accounting/overhead.h"

#include <algorithm>
#include <cmath>

#include "engine/accounting/calibration.h"
#include "engine/accounting/gdp.h"

namespace noisefloor {

History Overhead::before(const History& steps) const {
  return preparation_sigma > 0 ? concatenated({{preparation_sigma, 1, 1}}, steps) : steps;
}

double Overhead::epsilon(const History& steps, double delta, Accountant accountant,
                         Effort effort) const {
  return count_epsilon +
         noisefloor::epsilon(before(steps), delta - reserved_delta, accountant, effort);
}

double Overhead::scores_sigma(const History& steps, double delta, Accountant accountant) const {
  if (!has_noisy_scores) return 0;
  // A run that was approved with Effort::preview may state a slightly smaller ε than the full
  // accountant gives, so this leaves a margin.
  const double spent = 0.999 * (epsilon(steps, delta, accountant) - count_epsilon);
  if (!(spent > 1e-5)) return INFINITY;
  const double whole = gaussian_sigma(std::min(spent, 1e3), delta - reserved_delta, accountant);
  const double left =
      std::pow(whole, -2) - (preparation_sigma > 0 ? std::pow(preparation_sigma, -2) : 0);
  return left > std::pow(max_noise_multiplier, -2) ? 1 / std::sqrt(left) : INFINITY;
}

PrivacyProfile Overhead::profile(const History& steps, double scores_sigma) const {
  PrivacyProfile training = privacy_profile(before(steps));
  if (count_epsilon == 0) return training;
  const bool has_scores = scores_sigma > 0 && std::isfinite(scores_sigma);
  const double mu = unsampled_mu(before(has_scores ? History{{scores_sigma, 1, 1}} : History()));
  PrivacyProfile whole{
      (training.spacing * static_cast<double>(training.delta.size()) + count_epsilon) / 4096};
  for (int i = 0; i <= 4096; ++i) {
    const double left = i * whole.spacing - count_epsilon;
    const double from = std::max(left, 0.0);
    const auto place = static_cast<std::size_t>(from / training.spacing);
    const double worse = std::max(training.delta[std::min(place, training.delta.size() - 1)],
                                  gaussian_delta(mu, from));
    // For an ε below count_epsilon, the bound is derived from the one at count_epsilon.
    whole.delta.push_back(std::min(1 - std::exp(left - from) * (1 - worse) + reserved_delta, 1.0));
  }
  return whole;
}

double gaussian_sigma(double epsilon, double delta, Accountant accountant) {
  if (accountant == Accountant::rdp)
    return calibrate_noise({.sample_rate = 1, .steps = 1}, {epsilon, delta, accountant});
  return (1 + 1e-6) / gaussian_mu(epsilon, delta);
}

}  // namespace noisefloor
