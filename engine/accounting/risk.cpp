#include "engine/accounting/risk.h"

#include <algorithm>
#include <cmath>

#include "engine/accounting/gdp.h"
#include "engine/base/error.h"
#include "engine/base/text.h"

namespace noisefloor {

double true_positive_rate(const PrivacyProfile& profile, double false_positive_rate) {
  if (!(false_positive_rate >= 0 && false_positive_rate <= 1)) {
    refuse("the false-positive rate must be between 0 and 1, but is {}", false_positive_rate);
  }
  double least = 1;
  for (std::size_t i = 0; i < profile.delta.size(); ++i) {
    const double epsilon = static_cast<double>(i) * profile.spacing;
    if (epsilon > 700) break;
    const double odds = std::exp(epsilon);
    const double delta = profile.delta[i];
    least = std::min(
        {least, delta + odds * false_positive_rate, 1 - (1 - delta - false_positive_rate) / odds});
  }
  return least;
}

double attack_advantage(const PrivacyProfile& profile) { return profile.delta.front(); }

double bounding_mu(const PrivacyProfile& profile) {
  // Both curves fall. So the Gaussian curve is above the profile on an interval if its value at the
  // right end is above the profile's at the left end. The largest ε usually decides μ, so the loop
  // starts there.
  double mu = 0;
  for (std::size_t i = profile.delta.size(); i-- > 0;) {
    const double epsilon = static_cast<double>(i + 1) * profile.spacing;
    const double delta = profile.delta[i];
    if (delta > profile_floor && gaussian_delta(mu, epsilon) < delta) {
      mu = gaussian_mu(epsilon, delta) * (1 + 1e-5);
    }
  }
  return mu;
}

std::string risk_in_words(const PrivacyProfile& profile, double false_positive_rate) {
  const double found = true_positive_rate(profile, false_positive_rate);
  // Count out of 100, or out of a larger power of ten, so that at least one person is accused.
  std::int64_t people = 100;
  while (false_positive_rate * static_cast<double>(people) < 0.999 && people < 1'000'000'000)
    people *= 10;
  const auto out_of = static_cast<double>(people);
  return fmt::format(
      "An attacker who wrongly accuses {0} in {2} non-members finds at most {1} in {2} members.",
      format_number(false_positive_rate * out_of), format_number(round_up(found * out_of, 2)),
      format_count(people));
}

}  // namespace noisefloor
