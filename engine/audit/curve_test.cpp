#include "engine/audit/curve_test.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include <boost/math/distributions/binomial.hpp>

namespace noisefloor::audit {
namespace {

/// The score above which guessing "trained on" is right most often.
double best_threshold(std::vector<Canary> canaries) {
  std::ranges::sort(canaries, {}, &Canary::score);
  double best = -INFINITY;
  std::int64_t gain = 0;
  std::int64_t best_gain = 0;
  for (std::size_t i = 0; i < canaries.size(); ++i) {
    gain += canaries[i].is_trained_on ? -1 : 1;
    const bool ends_a_tie = i + 1 == canaries.size() || canaries[i + 1].score > canaries[i].score;
    if (!ends_a_tie || gain <= best_gain) continue;
    best_gain = gain;
    best = canaries[i].score;
  }
  return best;
}

}  // namespace

CurveTest test_curve(const std::vector<Canary>& canaries, double advantage) {
  CurveTest test{.guesses = std::ssize(canaries)};
  double threshold = 0;
  for (auto next = canaries.begin(); next != canaries.end(); ++next) {
    const auto seen = static_cast<std::size_t>(next - canaries.begin());
    if (seen >= 16 && std::has_single_bit(seen))
      threshold = best_threshold({canaries.begin(), next});
    test.right += (next->score > threshold) == next->is_trained_on ? 1 : 0;
  }

  const auto guesses = static_cast<double>(test.guesses);
  const boost::math::binomial errors(guesses, std::max(1 - advantage, 0.0) / 2);
  const auto chance_of = [&](std::int64_t right) {
    return cdf(errors, static_cast<double>(test.guesses - right));
  };
  test.expected = guesses - mean(errors);
  test.p_value = chance_of(test.right);
  test.allowed = static_cast<std::int64_t>(test.expected);
  while (test.allowed < test.guesses && chance_of(test.allowed + 1) > curve_test_risk)
    ++test.allowed;
  return test;
}

}  // namespace noisefloor::audit
