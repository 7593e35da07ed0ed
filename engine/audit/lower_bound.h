#pragma once

#include <cstdint>
#include <vector>

// What guesses about canaries prove about ε, from one run (Steinke, Nasr and Jagielski 2023). Each
// canary was trained on, or left out, by the toss of a fair coin.
namespace noisefloor::audit {

struct Guesses {
  std::int64_t made = 0;
  std::int64_t right = 0;
  double epsilon = 0;  ///< What they prove.
};

/// An upper bound on the chance that an (ε, δ)-private run lets so many guesses be right (their
/// Corollary 5.4). The number that is made must be fixed beforehand.
double chance_of_guesses(std::int64_t canaries, const Guesses& guesses, double epsilon,
                         double delta);

/// The greatest ε under which that chance is below `risk`, from below; 0 if there is none.
double refuted_epsilon(std::int64_t canaries, const Guesses& guesses, double delta, double risk);

inline constexpr double confidence = 0.95;

/// Guesses that the highest scores were trained on. A few guesses prove most about a sound run and
/// many about a leaky one, so it tries three numbers, which share the 5% risk, and gives the best.
Guesses best_guesses(const std::vector<double>& trained_on, const std::vector<double>& left_out,
                     double delta);

/// The bound if every guess were right. A larger claim cannot be refuted.
double greatest_bound(std::int64_t canaries, double delta);

}  // namespace noisefloor::audit
