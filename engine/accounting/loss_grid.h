#pragma once

#include <functional>

#include "engine/accounting/composition.h"
#include "engine/accounting/prv.h"

// Chooses the grid, the range and the tilt of a PRV computation from the problem.
namespace noisefloor {

/// A history's phases on one grid; see StepLoss.
struct LossGrid {
  double spacing = 0;
  std::int64_t max_points = 0;
  std::vector<GridLoss> removing;
  std::vector<GridLoss> adding;
  std::vector<GridLoss> cells_with;
  std::vector<GridLoss> cells_without;
  std::string note;

  /// Empty if the sum does not fit in max_points.
  std::optional<DeltaCurve> curve(const std::vector<GridLoss>& losses, double tilt) const;
};

/// Calls `use` with ever coarser grids that resolve `delta`, until it returns true (its
/// compositions fitted) or no useful grid is left. Time and memory are bounded for any history.
void try_loss_grids(const History& history, double delta, Effort effort, Rounding rounding,
                    const std::function<bool(const LossGrid&)>& use);

/// The smallest tilt that puts rounding error far below `delta`.
double tilt_for_delta(const std::vector<GridLoss>& losses, double delta);

}  // namespace noisefloor
