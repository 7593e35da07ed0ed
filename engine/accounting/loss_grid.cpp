#include "engine/accounting/loss_grid.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "engine/accounting/loss_moments.h"

namespace noisefloor {
namespace {

struct Limits {
  /// Grid points to one step's standard deviation. The grid adds spacing²/6 to a step's variance,
  /// so that ε is too high by a share of about 1 / (10 · resolution²).
  double resolution;
  double least_points;   ///< Points times phases, so that an easy history gets a finer grid.
  double wanted_cells;   ///< In all steps' grids together, unless the grid would get coarse.
  double most_cells;     ///< A hard limit on the same count.
  double most_points;    ///< In one FFT.
  double most_fft_work;  ///< Points times phases.
  std::size_t most_phases;
};

constexpr Limits full_limits{30, 60000, 1 << 19, 1 << 21, 1 << 21, 1 << 25, 128};
constexpr Limits preview_limits{7, 2048, 1 << 15, 1 << 17, 1 << 18, 1 << 20, 24};

/// Below this many points to a standard deviation, the result is flagged as looser than usual.
constexpr double coarse_resolution = 5;

/// Full-batch phases compose exactly into one.
History with_gaussians_merged(const History& history) {
  History merged;
  double precision = 0;
  for (const Phase& phase : history) {
    if (phase.sample_rate < 1) {
      merged.push_back(phase);
    } else {
      precision += static_cast<double>(phase.steps) / std::pow(phase.noise_multiplier, 2);
    }
  }
  if (precision > 0) merged.push_back({1 / std::sqrt(precision), 1, 1});
  return merged;
}

LossGrid make_grid(const History& phases, double spacing, double tail, Rounding rounding) {
  // Wider cells raise ε by a share of about widening² / 20. Only many phases make that worth it.
  const double widening = rounding == Rounding::optimistic ? 0 : phases.size() > 8 ? 0.025 : 0.005;
  LossGrid grid;
  grid.spacing = spacing;
  for (const Phase& phase : phases) {
    StepLoss step = discretise(phase, spacing, tail, widening);
    grid.removing.push_back(std::move(step.removing));
    grid.adding.push_back(std::move(step.adding));
    grid.cells_with.push_back(std::move(step.cells_with));
    grid.cells_without.push_back(std::move(step.cells_without));
  }
  return grid;
}

}  // namespace

std::optional<DeltaCurve> LossGrid::curve(const std::vector<GridLoss>& losses, double tilt) const {
  auto sum = compose(losses, tilt, max_points);
  if (!sum) return std::nullopt;
  return DeltaCurve(std::move(*sum), spacing);
}

void try_loss_grids(const History& history, double delta, Effort effort, Rounding rounding,
                    const std::function<bool(const LossGrid&)>& use) {
  const Limits& limits = effort == Effort::full ? full_limits : preview_limits;
  const History distinct = canonical(history);
  const History groups = grouped(distinct, limits.most_phases, rounding);
  const History phases = with_gaussians_merged(groups);
  const auto steps = static_cast<double>(total_steps(phases));
  const double tail = delta * 1e-6 / steps;

  double variance = 0;
  double all_ranges = 0;
  double widest = 0;
  for (const Phase& phase : phases) {
    if (phase.noise_multiplier < 1e-3 || phase.sample_rate < 1e-30) return;
    variance += static_cast<double>(phase.steps) * loss_variance(phase);
    const auto [least, greatest] = loss_range(phase, tail);
    all_ranges += greatest - least;
    widest = std::max(widest, greatest - least);
  }
  const double deviation = std::sqrt(variance / steps);
  const double width = 18 * std::sqrt(variance) + 2 * widest;
  const auto count = static_cast<double>(phases.size());
  const double max_points = std::min(limits.most_points, limits.most_fft_work / count);

  double spacing = std::min(deviation / limits.resolution, width * count / limits.least_points);
  spacing = std::max({spacing, std::min(all_ranges / limits.wanted_cells, deviation / 8),
                      all_ranges / limits.most_cells, width / max_points});
  if (!(spacing > 0 && std::isfinite(spacing))) return;

  for (int attempt = 0; attempt < 4; ++attempt, spacing *= 3) {
    LossGrid grid = make_grid(phases, spacing, tail, rounding);
    grid.max_points = static_cast<std::int64_t>(max_points);
    if (groups.size() < distinct.size()) {
      grid.note = fmt::format(
          "The {} distinct settings were merged into {} groups, each at its least noise, so the "
          "bound is slightly looser.",
          distinct.size(), groups.size());
    } else if (spacing > deviation / coarse_resolution) {
      grid.note = "The grid is at its limit of size, so the bound may be looser than usual.";
    }
    if (use(grid)) return;
  }
}

double tilt_for_delta(const std::vector<GridLoss>& losses, double delta) {
  std::int64_t steps = 0;
  for (const GridLoss& loss : losses) steps += loss.steps;
  // The Chernoff bound's own tilt scales the error at its ε by δ. The exponent is convex in the
  // tilt, so that a share f of that tilt scales it by δ^f at least.
  const double share = std::log(1e-6 * delta / expected_error(steps)) / std::log(delta);
  if (share <= 0) return 0;
  return std::min(share, 1.0) * LossMoments(losses).tail(delta, +1).tilt;
}

}  // namespace noisefloor
