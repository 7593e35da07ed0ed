#pragma once

#include <cstdint>
#include <vector>

// What guesses about canaries prove about ε, from one run (Steinke, Nasr and Jagielski 2023). Each
// canary was trained on, or left out, by the toss of a fair coin.
namespace noisefloor::audit {

struct Guesses {
  std::int64_t made = 0;
  std::int64_t right = 0;
  double epsilon = 0;  ///< The lower bound on ε that the guesses prove.
};

/// The greatest ε that `guesses` refute, with a chance of error below `risk`; 0 if there is none.
/// It errs low. The number of guesses must be fixed beforehand.
double refuted_epsilon(std::int64_t canaries, const Guesses& guesses, double delta, double risk);

inline constexpr double confidence = 0.95;

/// Guesses that the canaries with the highest scores were trained on. A few guesses prove most
/// about a sound run and many about a leaky one, so it tries three numbers of guesses, which share
/// the 5% risk of error, and gives the best.
Guesses best_guesses(const std::vector<double>& trained_on, const std::vector<double>& left_out,
                     double delta);

/// The bound if every guess were right. A larger claim cannot be refuted.
double greatest_bound(std::int64_t canaries, double delta);

}  // namespace noisefloor::audit
