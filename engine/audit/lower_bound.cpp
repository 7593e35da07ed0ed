#include "engine/audit/lower_bound.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <boost/math/distributions/binomial.hpp>

namespace noisefloor::audit {
namespace {

struct Strategy {
  double highest;  ///< The share of canaries that are guessed to be in.
  double lowest;   ///< The share that are guessed to be out.
  double risk;
};

constexpr std::array<Strategy, 3> strategies{{{0.02, 0, 0.03}, {0.2, 0, 0.01}, {0.45, 0.45, 0.01}}};
static_assert(strategies[0].risk + strategies[1].risk + strategies[2].risk <= 1 - confidence);

/// An upper bound on the chance that an (ε, δ)-private run lets so many guesses be right (Steinke,
/// Nasr and Jagielski, Corollary 5.4).
double chance_of_guesses(std::int64_t canaries, const Guesses& guesses, double epsilon,
                         double delta) {
  // No attack does better than randomised response, which errs at this rate.
  const boost::math::binomial errors(static_cast<double>(guesses.made),
                                     1 / (1 + std::exp(epsilon)));
  const std::int64_t wrong = guesses.made - guesses.right;
  const double as_few = cdf(errors, static_cast<double>(wrong));
  // δ can turn i more wrong guesses into right ones, at a cost that grows with i.
  double near = 0;
  double worst = 0;
  for (std::int64_t i = 1; i <= guesses.right && worst * static_cast<double>(i) < 1; ++i) {
    near += pdf(errors, static_cast<double>(wrong + i));
    worst = std::max(worst, near / static_cast<double>(i));
  }
  return std::min(as_few + 2 * static_cast<double>(canaries) * delta * worst, 1.0);
}

}  // namespace

double refuted_epsilon(std::int64_t canaries, const Guesses& guesses, double delta, double risk) {
  double refuted = 0;
  double possible = std::log1p(static_cast<double>(guesses.made));
  while (possible - refuted > 1e-4) {
    const double middle = (refuted + possible) / 2;
    (chance_of_guesses(canaries, guesses, middle, delta) < risk ? refuted : possible) = middle;
  }
  return refuted;
}

Guesses best_guesses(const std::vector<double>& trained_on, const std::vector<double>& left_out,
                     double delta) {
  // Among equal scores, the canaries are ordered so that as many guesses as possible are wrong.
  std::vector<std::pair<double, bool>> ranked;
  ranked.reserve(trained_on.size() + left_out.size());
  for (const double score : trained_on) ranked.emplace_back(-score, true);
  for (const double score : left_out) ranked.emplace_back(-score, false);
  std::ranges::sort(ranked);
  const auto canaries = std::ssize(ranked);
  const auto is_in = [](const auto& canary) { return canary.second; };
  Guesses best;
  for (const Strategy& strategy : strategies) {
    const auto in = std::llround(strategy.highest * static_cast<double>(canaries));
    const auto out = std::llround(strategy.lowest * static_cast<double>(canaries));
    Guesses guesses{in + out, std::count_if(ranked.begin(), ranked.begin() + in, is_in) + out -
                                  std::count_if(ranked.end() - out, ranked.end(), is_in)};
    guesses.epsilon = refuted_epsilon(canaries, guesses, delta, strategy.risk);
    if (best.made == 0 || guesses.epsilon > best.epsilon) best = guesses;
  }
  return best;
}

double greatest_bound(std::int64_t canaries, double delta) {
  return best_guesses(std::vector(canaries / 2, 1.0), std::vector(canaries - canaries / 2, 0.0),
                      delta)
      .epsilon;
}

}  // namespace noisefloor::audit
