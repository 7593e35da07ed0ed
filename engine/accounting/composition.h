#pragma once

#include <optional>
#include <span>

#include "engine/accounting/step_loss.h"

// Sums of grid losses by FFT (Koskela, Jälkö and Honkela 2020).
//
// An FFT's rounding error is absolute, so it can exceed a small δ. Each variable is therefore first
// multiplied by exp(tilt · index) (exponential tilting), which commutes with summing and raises the
// tail above that error.
namespace noisefloor {

/// The mass at `index` is tilted[index − first] · exp(log_factor(index)).
struct Composition {
  std::int64_t first = 0;
  std::vector<double> tilted;
  double tilt = 0;
  double log_factor_at_first = 0;

  /// Bounds the error in Σ_{j ≥ k} w_j · tilted_j · exp(−tilt · (j − k)), for any k in the window
  /// and weights in [0, 1]: rounding in the FFTs, mass outside the window, and mass wrapped into
  /// it.
  double error = 0;
  double infinite = 0;  ///< The probability that some step's loss is infinite, from above.

  double log_factor(std::int64_t index) const {
    return log_factor_at_first - tilt * static_cast<double>(index - first);
  }
};

/// About what Composition::error comes to for this many steps.
double expected_error(std::int64_t steps);

/// The distribution of the sum of `losses`; empty if it spreads over more than `max_points`.
std::optional<Composition> compose(std::span<const GridLoss> losses, double tilt,
                                   std::int64_t max_points);

/// Upper bounds on δ(ε) = E[(1 − e^(ε − loss))₊] for one direction, from its composed loss.
class DeltaCurve {
 public:
  DeltaCurve(Composition composition, double spacing);

  double at_index(std::int64_t index) const;

  /// Between grid points δ is convex in e^ε, so delta and epsilon interpolate linearly in e^ε,
  /// which errs upwards.
  double delta(double epsilon) const;
  /// Infinite if the curve does not get down to `delta`.
  double epsilon(double delta) const;

  /// The part of δ at `epsilon` that is allowance for error.
  double allowance(double epsilon) const;

 private:
  Composition sum_;  ///< Here `tilted` holds δ / exp(log_factor) at each index.
  double spacing_;
};

/// A lower bound on ε from the best test "the sum of the cells' indices is at least k": any event
/// has P ≤ e^ε·Q + δ. Takes the compositions of StepLoss::cells_with and cells_without.
double epsilon_by_best_test(Composition with, Composition without, double spacing, double delta);

}  // namespace noisefloor
