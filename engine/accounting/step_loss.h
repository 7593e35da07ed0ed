#pragma once

#include "engine/accounting/history.h"

// The privacy loss of one step, put on a grid. With the record the output is
// P = (1 − q)·N(0, σ²) + q·N(1, σ²); without it, Q = N(0, σ²); the loss is log(P/Q).
namespace noisefloor {

/// Masses at the losses (first + place(i)) · spacing, for a variable that is summed `steps` times.
struct GridLoss {
  std::int64_t first = 0;
  std::vector<double> mass;
  double infinite = 0;  ///< The mass at an infinite loss.
  std::int64_t steps = 1;
  std::vector<std::int64_t> places;  ///< Rising from 0. Empty if every grid point has a mass.

  std::int64_t place(std::size_t i) const {
    return places.empty() ? static_cast<std::int64_t>(i) : places[i];
  }
};

struct StepLoss {
  /// The losses of removing and of adding a record, by connect-the-dots (Doroshenko et al. 2022):
  /// each cell's mass goes to its two ends, keeping the mean of e^−loss. δ is convex in e^−loss, so
  /// by Jensen's inequality this errs upwards, in every composition. The tails are rounded up.
  GridLoss removing;
  GridLoss adding;

  /// P(cell), and Q(cell)·e^loss, at each cell's lower end. Seeing only the cell is
  /// post-processing, so what is computed from these errs downwards.
  GridLoss cells_with;
  GridLoss cells_without;
};

/// The losses outside which P and Q each have a mass of about `tail` at most.
std::pair<double, double> loss_range(const Phase& phase, double tail);

/// The variance of one step's loss under P, roughly. It only guides the choice of the grid.
double loss_variance(const Phase& phase);

/// With a `widening` above 0, a cell may be as wide as that share of its loss, and the grid points
/// inside it have no mass. That is as valid a bound, but leaves cells_with and cells_without empty.
StepLoss discretise(const Phase& phase, double spacing, double tail, double widening);

}  // namespace noisefloor
