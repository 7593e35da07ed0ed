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

/// How wide a cell that begins at `low` may be. A cell of width w adds w²/6 to the variance of its
/// mass, so w stays a small share of the loss. It also stays small against the tail's decay.
double widest_cell(const Phase& phase, const Edge& low, double loss, double widening) {
  if (!(low.ratio > 0)) return 0;
  const double loss_per_z =
      std::exp(low.log_ratio + std::log(phase.sample_rate) - loss) / phase.noise_multiplier;
  return widening * std::min({std::abs(loss), loss_per_z, 1.0});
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

StepLoss discretise(const Phase& phase, double spacing, double tail, double widening) {
  const double q = phase.sample_rate;
  const auto [least, greatest] = loss_range(phase, tail);
  const auto first = static_cast<std::int64_t>(std::floor(least / spacing)) - 1;
  const auto last = static_cast<std::int64_t>(std::ceil(greatest / spacing)) + 1;
  const auto loss_of = [&](std::int64_t index) { return static_cast<double>(index) * spacing; };

  Edge low = edge_at(phase, loss_of(first));
  StepLoss step{
      {first, {(1 - q) * low.absent.below() + q * low.present.below()}, 0, phase.steps, {0}},
      {-last, {0}, low.absent.below(), phase.steps},
      {first, {}, 0, phase.steps},
      {first, {}, 0, phase.steps}};
  auto& removing = step.removing.mass;
  auto& adding = step.adding.mass;  // It is reversed at the end, as its loss is the negative.

  for (std::int64_t begin = first, end = 0; begin < last; begin = end) {
    const double widest = widest_cell(phase, low, loss_of(begin), widening) / spacing;
    end = begin +
          static_cast<std::int64_t>(std::clamp(widest, 1.0, static_cast<double>(last - begin)));
    const double high_loss = loss_of(end);
    const double cell_growth = -std::expm1(-loss_of(end - begin));
    const Edge high = edge_at(phase, high_loss);
    const double without = low.absent.mass_up_to(high.absent);
    const double present = low.present.mass_up_to(high.present);
    const double with = (1 - q) * without + q * present;

    // P(cell) − e^loss · Q(cell), in a form in which the (1 − q) part has cancelled exactly.
    const double surplus = q * (present - scaled_absent_mass(low, high, without));
    const double upper = std::clamp(surplus / cell_growth, 0.0, with);
    removing.back() += with - upper;
    removing.push_back(upper);
    step.removing.places.push_back(end - first);
    // Where P underflows, all of Q goes to the end that is worse for adding.
    const double upper_without =
        high_loss > -300 ? std::min(upper * std::exp(-high_loss), without) : 0;
    adding.back() += without - upper_without;
    adding.push_back(upper_without);
    low = high;
    if (widening > 0) continue;
    step.cells_with.mass.push_back(with);
    step.cells_without.mass.push_back(std::clamp(with - surplus, with * (1 - cell_growth), with));
  }
  step.removing.infinite = (1 - q) * low.absent.above() + q * low.present.above();
  adding.back() += low.absent.above();
  std::ranges::reverse(adding);
  for (std::size_t i = adding.size(); i-- > 0;)
    step.adding.places.push_back(last - first - step.removing.places[i]);
  return step;
}

}  // namespace noisefloor
