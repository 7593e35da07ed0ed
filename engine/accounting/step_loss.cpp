#include "engine/accounting/step_loss.h"

#include <algorithm>

#include "engine/accounting/normal.h"

namespace noisefloor {
namespace {

double loss_at(const Phase& phase, double z) {
  const double shift = 1 / phase.noise_multiplier;
  return sampled_loss(shift * (z - shift / 2), phase.sample_rate);
}

/// A point on a normal distribution. It stores the smaller tail, so that differences stay accurate.
struct NormalPoint {
  explicit NormalPoint(double at) : z(at), tail(normal_tail(std::abs(at))) {}
  double above() const { return z >= 0 ? tail : 1 - tail; }
  double below() const { return z >= 0 ? 1 - tail : tail; }
  double mass_up_to(const NormalPoint& end) const {
    return std::max(z >= 0 ? tail - end.tail : end.below() - tail, 0.0);
  }

  double z;
  double tail;
};

/// The output at which the loss has a given value, under the two Gaussians of the mixture.
struct Edge {
  double ratio;  ///< N(1, σ²) / N(0, σ²) there; not positive below the least possible loss.
  double log_ratio;
  NormalPoint absent;
  NormalPoint present;
};

Edge edge_at(const Phase& phase, double loss) {
  const double q = phase.sample_rate;
  const double shift = 1 / phase.noise_multiplier;
  const double ratio = q == 1 ? std::exp(loss) : 1 + std::expm1(loss) / q;
  double log_ratio = -infinity;
  if (q == 1 || loss > 50) {
    log_ratio = loss - std::log(q);
  } else if (ratio > 0) {
    log_ratio = std::log1p(std::expm1(loss) / q);
  }
  const double z = log_ratio / shift + shift / 2;
  return {ratio, log_ratio, NormalPoint(z), NormalPoint(z - shift)};
}

/// The lower edge's ratio times the cell's mass under N(0, σ²), also where that mass underflows.
double scaled_absent_mass(const Edge& low, const Edge& high, double absent_mass) {
  if (low.absent.z < 30) return low.ratio * absent_mass;
  return std::exp(low.log_ratio + log_normal_tail(low.absent.z)) -
         std::exp(low.log_ratio + log_normal_tail(high.absent.z));
}

/// A z whose normal tail is at most `tail`.
double reach(double tail) { return std::sqrt(-2 * std::log(std::min(2 * tail, 1.0))); }

}  // namespace

std::pair<double, double> loss_range(const Phase& phase, double tail) {
  const double shift = 1 / phase.noise_multiplier;
  const double top = std::max(reach(tail), shift + reach(tail / phase.sample_rate));
  return {loss_at(phase, -reach(tail)), loss_at(phase, top)};
}

double loss_variance(const Phase& phase) {
  const double shift = 1 / phase.noise_multiplier;
  constexpr double spacing = 0.25;
  double mean = 0;
  double square = 0;
  for (int i = -40; i <= 40; ++i) {
    const double z = i * spacing;
    const double density = spacing * std::exp(-z * z / 2) / std::sqrt(2 * std::numbers::pi);
    for (const auto& [weight, loss] : {std::pair(1 - phase.sample_rate, loss_at(phase, z)),
                                       std::pair(phase.sample_rate, loss_at(phase, z + shift))}) {
      mean += weight * density * loss;
      square += weight * density * loss * loss;
    }
  }
  return std::max(square - mean * mean, 0.0);
}

StepLoss discretise(const Phase& phase, double spacing, double tail) {
  const double q = phase.sample_rate;
  const auto [least, greatest] = loss_range(phase, tail);
  const auto first = static_cast<std::int64_t>(std::floor(least / spacing)) - 1;
  const auto last = static_cast<std::int64_t>(std::ceil(greatest / spacing)) + 1;
  const auto cells = static_cast<std::size_t>(last - first);

  const GridLoss empty{first, std::vector<double>(cells + 1), 0, phase.steps};
  StepLoss step{empty, empty, empty, empty};
  step.adding.first = -last;
  auto& removing = step.removing.mass;
  const auto adding = step.adding.mass.rbegin();  // Its loss is the negative of removing's.

  Edge low = edge_at(phase, static_cast<double>(first) * spacing);
  removing[0] = (1 - q) * low.absent.below() + q * low.present.below();
  step.adding.infinite = low.absent.below();

  const double cell_growth = -std::expm1(-spacing);
  for (std::size_t i = 0; i < cells; ++i) {
    const double high_loss =
        static_cast<double>(first + static_cast<std::int64_t>(i) + 1) * spacing;
    const Edge high = edge_at(phase, high_loss);
    const double without = low.absent.mass_up_to(high.absent);
    const double present = low.present.mass_up_to(high.present);
    const double with = (1 - q) * without + q * present;

    // P(cell) − e^loss · Q(cell), in a form in which the (1 − q) part has cancelled exactly.
    const double surplus = q * (present - scaled_absent_mass(low, high, without));
    const double upper = std::clamp(surplus / cell_growth, 0.0, with);
    removing[i] += with - upper;
    removing[i + 1] += upper;
    // Where P underflows, all of Q goes to the end that is worse for adding.
    const double upper_without =
        high_loss > -300 ? std::min(upper * std::exp(-high_loss), without) : 0;
    adding[i] += without - upper_without;
    adding[i + 1] += upper_without;

    step.cells_with.mass[i] = with;
    step.cells_without.mass[i] = std::clamp(with - surplus, with * (1 - cell_growth), with);
    low = high;
  }
  step.removing.infinite = (1 - q) * low.absent.above() + q * low.present.above();
  adding[cells] += low.absent.above();
  return step;
}

}  // namespace noisefloor
