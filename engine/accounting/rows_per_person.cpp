#include "engine/accounting/rows_per_person.h"

#include <algorithm>

#include "engine/accounting/gdp.h"
#include "engine/accounting/loss_grid.h"
#include "engine/accounting/normal.h"
#include "engine/base/error.h"

namespace noisefloor {
namespace {

/// One step, in units of σ: P = Σⱼ wⱼ·N(j/σ, 1) with the person, and Q = N(0, 1) without.
class Mixture {
 public:
  /// Each end of the range, and the numbers of rows that are left out, have a mass below `tail`.
  Mixture(const Phase& phase, std::int64_t rows, double tail)
      : steps_(phase.steps), reach_(std::sqrt(-2 * std::log(tail))) {
    const auto k = static_cast<double>(rows);
    const double q = phase.sample_rate;
    for (std::int64_t count = 0; count <= rows; ++count) {
      const auto j = static_cast<double>(count);
      const double log_weight = std::lgamma(k + 1) - std::lgamma(j + 1) - std::lgamma(k - j + 1) +
                                j * std::log(q) + (count < rows ? (k - j) * std::log1p(-q) : 0);
      if (log_weight < std::log(tail / (k + 1))) {
        left_out_ += std::exp(log_weight);
        continue;
      }
      parts_.push_back({j / phase.noise_multiplier, log_weight});
      top_ = std::max(top_,
                      parts_.back().mean + std::sqrt(2 * (log_weight - std::log(tail / (k + 1)))));
    }
    top_ = std::max(top_, reach_);
  }

  double range() const { return loss(top_).first - loss(-reach_).first; }

  /// The variance of the loss under P, roughly. It only guides the choice of the grid.
  double variance() const {
    double mean = 0;
    double square = 0;
    for (const auto& [centre, log_weight] : parts_) {
      for (int i = -12; i <= 12; ++i) {
        const double z = i / 2.0;
        const double mass = std::exp(log_weight - z * z / 2) / std::sqrt(8 * std::numbers::pi);
        const double value = loss(centre + z).first;
        mean += mass * value;
        square += mass * value * value;
      }
    }
    return std::max(square - mean * mean, 0.0);
  }

  /// Adds this step's losses of removing and of adding the person to `grid`.
  void add_to(LossGrid& grid) const {
    const double spacing = grid.spacing;
    const auto first = static_cast<std::int64_t>(std::floor(loss(-reach_).first / spacing));
    const auto last = static_cast<std::int64_t>(std::floor(loss(top_).first / spacing)) + 1;
    const auto cells = static_cast<std::size_t>(last - first);
    GridLoss removing{first, std::vector<double>(cells + 1), left_out_, steps_};
    GridLoss adding{-last, std::vector<double>(cells + 1), normal_tail(reach_), steps_};
    const auto added = adding.mass.rbegin();

    // From the top down, since Newton's method closes in on a convex loss from above.
    double high = top_;
    removing.infinite += mass_with_person(high, INFINITY);
    added[cells] += normal_tail(high);
    for (std::size_t i = cells; i-- > 0;) {
      const double low_loss = static_cast<double>(first + static_cast<std::int64_t>(i)) * spacing;
      const double low = i == 0 ? -reach_ : output_at(low_loss, high);
      const double present = mass_with_person(low, high);
      const double absent = mass_between(low, high);
      // Where Q underflows, all of P goes to the worse end.
      const double surplus = present - (low_loss < 600 ? std::exp(low_loss) * absent : 0);
      const double upper = std::clamp(surplus / -std::expm1(-spacing), 0.0, present);
      removing.mass[i] += present - upper;
      removing.mass[i + 1] += upper;
      const double upper_absent =
          low_loss > -300 ? std::min(upper * std::exp(-low_loss - spacing), absent) : 0;
      added[i] += absent - upper_absent;
      added[i + 1] += upper_absent;
      high = low;
    }
    removing.mass[1] += mass_with_person(-INFINITY, -reach_);
    grid.removing.push_back(std::move(removing));
    grid.adding.push_back(std::move(adding));
  }

 private:
  struct Part {
    double mean;
    double log_weight;
  };

  /// log(P/Q) at the output x, and its slope.
  std::pair<double, double> loss(double x) const {
    const auto term = [&](const Part& part) {
      return part.log_weight + part.mean * (x - part.mean / 2);
    };
    const double peak = term(std::ranges::max(parts_, {}, term));
    double sum = 0;
    double moment = 0;
    for (const Part& part : parts_) {
      const double share = std::exp(term(part) - peak);
      sum += share;
      moment += share * part.mean;
    }
    return {peak + std::log(sum), moment / sum};
  }

  double output_at(double wanted, double above) const {
    double x = above;
    for (int round = 0; round < 200; ++round) {
      const auto [value, slope] = loss(x);
      const double move = (value - wanted) / slope;
      if (!(move > 1e-12)) break;
      x = std::max(x - move, -reach_);
    }
    return x;
  }

  static double mass_between(double low, double high) {
    return std::max(
        low >= 0 ? normal_tail(low) - normal_tail(high) : normal_tail(-high) - normal_tail(-low),
        0.0);
  }

  double mass_with_person(double low, double high) const {
    double mass = 0;
    for (const auto& [mean, log_weight] : parts_) {
      if (low - mean < 39 && mean - high < 39)
        mass += std::exp(log_weight) * mass_between(low - mean, high - mean);
    }
    return mass;
  }

  std::int64_t steps_;
  double reach_;
  double top_ = 0;
  double left_out_ = 0;
  std::vector<Part> parts_;
};

}  // namespace

double epsilon_for_rows(const History& history, double delta, std::int64_t rows) {
  if (rows < 1 || rows > max_rows_per_person)
    refuse("the rows per person must be between 1 and {}, but are {}", max_rows_per_person, rows);
  check_history(history);
  check_delta(delta);
  const History phases = grouped(canonical(history), 16, Rounding::pessimistic);
  if (rows == 1 || phases.empty() || has_noiseless_step(history))
    return prv_epsilon(history, delta).epsilon;

  // With every row in every batch the person costs the most, and that has a closed form.
  const double unsampled =
      gaussian_epsilon(static_cast<double>(rows) * unsampled_mu(phases), delta);
  const auto steps = static_cast<double>(total_steps(phases));
  std::vector<Mixture> mixtures;
  double variance = 0;
  double ranges = 0;
  for (const Phase& phase : phases) {
    if (phase.noise_multiplier < 1e-2) return unsampled;
    const Mixture& mixture = mixtures.emplace_back(phase, rows, delta * 1e-6 / steps);
    variance += static_cast<double>(phase.steps) * mixture.variance();
    ranges += mixture.range();
  }
  constexpr std::int64_t most_points = 1 << 20;
  const double finest = std::max({std::sqrt(variance / steps) / 40, ranges / (1 << 16),
                                  (18 * std::sqrt(variance) + 2 * ranges) / most_points});
  for (int attempt = 0; attempt < 4 && finest > 0; ++attempt) {
    LossGrid grid{.spacing = finest * std::pow(3, attempt), .max_points = most_points};
    for (const Mixture& mixture : mixtures) mixture.add_to(grid);
    const auto removing = grid.curve(grid.removing, tilt_for_delta(grid.removing, delta));
    const auto adding = grid.curve(grid.adding, tilt_for_delta(grid.adding, delta));
    if (removing && adding)
      return std::min(std::max(removing->epsilon(delta), adding->epsilon(delta)), unsampled);
  }
  return unsampled;
}

}  // namespace noisefloor
