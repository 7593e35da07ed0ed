#pragma once

#include <cstdint>
#include <vector>

// Tests the accountant's whole trade-off curve, and not one (ε, δ) point of it. If the curve is
// true, a guess about a canary that was trained on by the toss of a coin is right with a chance of
// at most (1 + advantage) / 2, whatever the shape of the curve.
//
// Unlike lower_bound.h, it needs the canaries to be independent. They are in a sound run, since
// each has its own weight, its own noise and its own place in the sampling.
namespace noisefloor::audit {

struct Canary {
  double score;
  bool is_trained_on;
};

/// The greatest chance that the test refutes a true curve.
inline constexpr double curve_test_risk = 0.001;

struct CurveTest {
  std::int64_t guesses = 0;
  std::int64_t right = 0;
  double expected = 0;       ///< The most right guesses that the curve allows on average.
  std::int64_t allowed = 0;  ///< The most that it allows, with room for luck.
  double p_value = 1;        ///< An upper bound on the chance of so many, if the curve is true.

  bool refutes_curve() const { return right > allowed; }
  /// False if the curve is so weak that even guesses which are all right would fit it.
  bool can_refute() const { return allowed < guesses; }
};

/// Guesses that a canary was trained on if its score is above the threshold that did best on
/// earlier canaries. No guess depends on its own coin or a later one, so a binomial tail bounds the
/// number that are right. `advantage` is the curve's greatest TPR − FPR.
CurveTest test_curve(const std::vector<Canary>& canaries, double advantage);

}  // namespace noisefloor::audit
