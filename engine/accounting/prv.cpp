#include "engine/accounting/prv.h"

#include <algorithm>
#include <cmath>

#include "engine/accounting/gdp.h"
#include "engine/accounting/loss_grid.h"
#include "engine/accounting/loss_moments.h"
#include "engine/accounting/rdp.h"
#include "engine/base/error.h"

namespace noisefloor {
namespace {

/// Covers rounding in the closed form.
constexpr double closed_form_margin = 1e-7;

/// μ, if no step samples: such a history is one Gaussian mechanism, with a closed form.
std::optional<double> exact_mu(const History& history) {
  if (has_noiseless_step(history)) return infinity;
  const auto samples = [](const Phase& phase) { return phase.sample_rate < 1; };
  if (std::ranges::any_of(canonical(history), samples)) return std::nullopt;
  return unsampled_mu(history);
}

std::optional<PrvResult> epsilon_on(const LossGrid& grid, const std::vector<GridLoss>& losses,
                                    double delta) {
  const auto curve = grid.curve(losses, tilt_for_delta(losses, delta));
  if (!curve) return std::nullopt;
  PrvResult result{curve->epsilon(delta), grid.note};
  double allowance = curve->allowance(result.epsilon);
  if (allowance > 1e-4 * delta && std::isfinite(result.epsilon)) {
    // The tilt came from a Chernoff bound that was far from ε. Compose again, tilted towards ε.
    const double tilt = LossMoments(losses).tilt_towards(result.epsilon / grid.spacing);
    const auto again = grid.curve(losses, tilt);
    if (again && again->epsilon(delta) < result.epsilon) {
      result.epsilon = again->epsilon(delta);
      allowance = again->allowance(result.epsilon);
    }
  }
  if (allowance > 1e-2 * delta) {
    result.note =
        "This δ is near the limit of rounding error, so the bound may be looser than usual.";
  }
  return result;
}

template <typename Delta>
PrivacyProfile sampled_profile(double spacing, std::int64_t points, const Delta& delta_at) {
  PrivacyProfile profile{spacing, {}};
  double least = 1;
  for (std::int64_t i = 0; i <= points && least > profile_floor; ++i) {
    least = std::min(least, delta_at(static_cast<double>(i) * spacing));
    profile.delta.push_back(least);
  }
  return profile;
}

}  // namespace

PrvResult prv_epsilon(const History& history, double delta, Effort effort) {
  check_history(history);
  check_delta(delta);
  if (const auto mu = exact_mu(history)) {
    return {gaussian_epsilon(*mu, delta) * (1 + closed_form_margin), {}};
  }
  // Adding a record usually costs less than removing one, and then a preview of it is enough.
  std::optional<PrvResult> rough_adding;
  if (effort == Effort::full) {
    try_loss_grids(history, delta, Effort::preview, Rounding::pessimistic,
                   [&](const LossGrid& grid) {
                     rough_adding = epsilon_on(grid, grid.adding, delta);
                     return rough_adding.has_value();
                   });
  }
  PrvResult result{infinity, {}};
  try_loss_grids(history, delta, effort, Rounding::pessimistic, [&](const LossGrid& grid) {
    const auto removing = epsilon_on(grid, grid.removing, delta);
    if (!removing) return false;
    const bool rough_will_do = rough_adding && rough_adding->epsilon <= removing->epsilon;
    const auto adding = rough_will_do ? rough_adding : epsilon_on(grid, grid.adding, delta);
    if (adding) result = removing->epsilon >= adding->epsilon ? *removing : *adding;
    return adding.has_value();
  });
  // A full grid is looser than the truth by far less than the Rényi bound is, unless ε is huge.
  if (effort == Effort::full && result.note.empty() && result.epsilon < 50) return result;
  // A preview merges more phases, because the Rényi bound would otherwise take most of its time.
  const History phases = grouped(canonical(history), effort == Effort::full ? rdp_max_phases : 32,
                                 Rounding::pessimistic);
  const double renyi = rdp_epsilon(phases, delta).epsilon;
  if (result.epsilon <= renyi) return result;
  return {renyi,
          "This is the Rényi bound, which is looser: the history is past what the PRV accountant "
          "resolves."};
}

double prv_epsilon_lower(const History& history, double delta) {
  check_history(history);
  check_delta(delta);
  // Without noise ε is infinite, except at a δ above the chance of being sampled.
  if (has_noiseless_step(history)) return 0;
  if (const auto mu = exact_mu(history)) {
    if (*mu > 1e6 || *mu < 1e-9) return 0;
    return gaussian_epsilon(*mu, delta) * (1 - closed_form_margin);
  }
  double lower = 0;
  try_loss_grids(history, delta, Effort::full, Rounding::optimistic, [&](const LossGrid& grid) {
    const double tilt = tilt_for_delta(grid.removing, delta);
    auto with = compose(grid.cells_with, tilt, grid.max_points);
    auto without = with ? compose(grid.cells_without, tilt, grid.max_points) : std::nullopt;
    if (!without) return false;
    lower = epsilon_by_best_test(std::move(*with), std::move(*without), grid.spacing, delta);
    return true;
  });
  return lower;
}

double prv_delta(const History& history, double epsilon, Effort effort) {
  check_history(history);
  if (!(epsilon >= 0 && std::isfinite(epsilon))) {
    refuse("ε must be a finite number of at least 0, but is {}", epsilon);
  }
  if (const auto mu = exact_mu(history)) {
    if (*mu == 0) return 0;
    return std::clamp(gaussian_delta(*mu, epsilon) * (1 + closed_form_margin), min_delta, 1.0);
  }
  double best = rdp_delta(history, epsilon);
  // A grid is accurate near one δ. The first guess, from the Rényi bound, can be far too high, so
  // this repeats with a smaller δ if need be.
  for (int round = 0; round < 3 && best > min_delta; ++round) {
    const double aim = std::max(best / 100, min_delta);
    try_loss_grids(history, aim, effort, Rounding::pessimistic, [&](const LossGrid& grid) {
      const auto removing = grid.curve(grid.removing, tilt_for_delta(grid.removing, aim));
      const auto adding = grid.curve(grid.adding, tilt_for_delta(grid.adding, aim));
      if (!removing || !adding) return false;
      best = std::min(best, std::max(removing->delta(epsilon), adding->delta(epsilon)));
      return true;
    });
    if (best > aim / 100) break;
  }
  return std::max(best, min_delta);
}

PrivacyProfile privacy_profile(const History& history, Effort effort) {
  check_history(history);
  const std::int64_t points = effort == Effort::full ? 16384 : 2048;
  const auto spacing_to = [&](double epsilon) {
    return std::clamp(epsilon * 1.001, 1e-12, 1e100) / static_cast<double>(points);
  };
  if (const auto mu = exact_mu(history)) {
    return sampled_profile(spacing_to(gaussian_epsilon(*mu, profile_floor)), points, [&](double e) {
      return gaussian_delta(*mu, e) * (1 + closed_form_margin);
    });
  }

  std::optional<PrivacyProfile> profile;
  try_loss_grids(history, profile_floor, effort, Rounding::pessimistic, [&](const LossGrid& grid) {
    // For each direction a plain composition resolves the large δ, and a tilted one the small.
    std::vector<DeltaCurve> curves;
    for (const auto* losses : {&grid.removing, &grid.adding}) {
      for (const double tilt : {tilt_for_delta(*losses, profile_floor), 0.0}) {
        auto curve = grid.curve(*losses, tilt);
        if (!curve) return false;
        curves.push_back(std::move(*curve));
      }
    }
    const double end = std::max(curves[0].epsilon(profile_floor), curves[2].epsilon(profile_floor));
    if (std::isinf(end)) return true;
    profile = sampled_profile(spacing_to(end), points, [&](double e) {
      return std::max(std::min(curves[0].delta(e), curves[1].delta(e)),
                      std::min(curves[2].delta(e), curves[3].delta(e)));
    });
    return true;
  });
  if (profile) return *profile;

  constexpr std::int64_t renyi_points = 64;
  const History phases = grouped(canonical(history), 16, Rounding::pessimistic);
  const double end = rdp_epsilon(phases, profile_floor).epsilon;
  return sampled_profile(spacing_to(end) * static_cast<double>(points) / renyi_points, renyi_points,
                         [&](double e) { return rdp_delta(phases, e); });
}

}  // namespace noisefloor
