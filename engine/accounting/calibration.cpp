#include "engine/accounting/calibration.h"

#include <algorithm>
#include <cmath>

#include "engine/accounting/risk.h"
#include "engine/accounting/search.h"
#include "engine/base/error.h"
#include "engine/base/text.h"

namespace noisefloor {
namespace {

constexpr double least_noise = 0.01;
constexpr double most_steps = 1e9;
constexpr double most_records = 1e10;

void check_target(const Plan& plan, const Target& target) {
  if (target.measure == Target::Measure::epsilon) {
    if (!(target.value > 0 && std::isfinite(target.value))) {
      refuse("the target ε must be a finite number above 0, but is {}", target.value);
    }
  } else {
    const double chance =
        target.measure == Target::Measure::advantage ? 0 : target.false_positive_rate;
    if (!(target.value > chance && target.value < 1)) {
      refuse("the target risk must be above {} (a blind guess) and below 1, but is {}", chance,
             target.value);
    }
    if (target.accountant != Accountant::prv) refuse("attack risk needs the prv accountant");
  }
  if (plan.spent.empty()) return;
  if (const double spent = cost(plan.spent, target); spent >= target.value) {
    refuse("the steps already taken cost {}, which leaves nothing of the target {}",
           format_epsilon(spent), target.value);
  }
}

/// Searches with previews first, so that the full accountant runs only a few times.
template <typename Field>
std::optional<double> solve(Plan plan, Field Plan::* field, Search search, const Target& target,
                            Effort effort) {
  check_target(plan, target);
  const auto cost_with = [&](Effort level) {
    return [&, level](double setting) {
      plan.*field = static_cast<Field>(setting);
      return cost(plan.history(), target, level);
    };
  };
  search.limit = target.value;
  search.whole = std::is_integral_v<Field>;
  search.tolerance = 2e-3;
  const auto rough = search_within(search, cost_with(Effort::preview));
  if (effort == Effort::preview) return rough;
  search.guess = rough.value_or(search.cheapest);
  if (rough && !search.whole) {
    const auto preview = cost_with(Effort::preview);
    const double slope =
        std::abs(std::log(preview(*rough * 0.99) / preview(*rough)) / std::log(0.99));
    if (slope > 0 && std::isfinite(slope)) search.slope = slope;
  }
  search.tolerance = search.whole ? 1e-5 : 2e-4;
  return search_within(search, cost_with(Effort::full));
}

}  // namespace

double cost(const History& history, const Target& target, Effort effort) {
  if (target.measure == Target::Measure::epsilon) {
    return target.overhead.epsilon(history, target.delta, target.accountant, effort);
  }
  const PrivacyProfile profile = privacy_profile(history, effort);
  if (target.measure == Target::Measure::advantage) return attack_advantage(profile);
  return true_positive_rate(profile, target.false_positive_rate);
}

double Plan::rate() const {
  if (records == 0) return sample_rate;
  if (batch_size < 1 || batch_size > records) {
    refuse("the batch size must be between 1 and the {} records, but is {}", format_count(records),
           format_count(batch_size));
  }
  return static_cast<double>(batch_size) / static_cast<double>(records);
}

std::int64_t Plan::step_count() const {
  if (!epochs) return steps;
  if (records == 0) return steps_for_epochs(*epochs, 1, sample_rate);
  return steps_for_epochs(*epochs, static_cast<double>(records), static_cast<double>(batch_size));
}

History Plan::history() const {
  return concatenated(spent, scheduled({noise_multiplier, rate(), step_count()}, noise_schedule));
}

double calibrate_noise(const Plan& plan, const Target& target, Effort effort) {
  // With much noise ε is near 4·q·√T/σ; with little, σ is near 1 whatever the target.
  const double spread = plan.rate() * std::sqrt(static_cast<double>(plan.step_count()));
  Search search{.cheapest = max_noise_multiplier, .costliest = least_noise};
  search.guess = std::hypot(0.7, 4 * spread / target.value);
  const auto found = solve(plan, &Plan::noise_multiplier, search, target, effort);
  if (!found) {
    refuse("no noise multiplier up to {:g} meets the target {}; raise it, or take fewer steps",
           max_noise_multiplier, target.value);
  }
  return *found;
}

std::int64_t calibrate_steps(const Plan& plan, const Target& target, Effort effort) {
  Plan by_steps = plan;
  by_steps.epochs.reset();
  const Search search{.cheapest = 1, .costliest = most_steps, .guess = 1000};
  return static_cast<std::int64_t>(
      solve(by_steps, &Plan::steps, search, target, effort).value_or(0));
}

std::int64_t calibrate_batch_size(const Plan& plan, const Target& target, Effort effort) {
  if (plan.records < 1) refuse("solving for the batch size needs the number of records");
  const auto records = static_cast<double>(plan.records);
  const Search search{.cheapest = 1, .costliest = records, .guess = records / 100};
  const auto found = solve(plan, &Plan::batch_size, search, target, effort);
  if (!found)
    refuse("even a batch size of 1 would cost more than the target {}; add noise", target.value);
  return static_cast<std::int64_t>(*found);
}

std::int64_t calibrate_records(const Plan& plan, const Target& target, Effort effort) {
  if (plan.batch_size < 1) refuse("solving for the number of records needs the batch size");
  const auto batch = static_cast<double>(plan.batch_size);
  const double most = std::min(most_records, most_steps * batch / plan.epochs.value_or(1e-9));
  const Search search{
      .cheapest = std::max(std::floor(most), batch), .costliest = batch, .guess = batch * 100};
  const auto found = solve(plan, &Plan::records, search, target, effort);
  if (!found)
    refuse("even {:.2g} records would cost more than the target {}; add noise", most, target.value);
  return static_cast<std::int64_t>(*found);
}

}  // namespace noisefloor
