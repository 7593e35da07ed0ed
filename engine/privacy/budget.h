#pragma once

#include "engine/accounting/budget_check.h"
#include "engine/accounting/renyi_filter.h"
#include "engine/privacy/statistics/queries.h"
#include "engine/spec/run_plan.h"

namespace noisefloor {

/// The secret behind one step's sampling and noise. Only Budget::spend makes one.
class StepKey {
 public:
  const Key& key;
  const std::int64_t step;  ///< From 0.
  const Phase event;        ///< What the budget has recorded for this step.

 private:
  friend class Budget;
  StepKey(const Key& key, std::int64_t step, const Phase& event)
      : key(key), step(step), event(event) {}
};

/// A run's privacy budget. It holds the key of the run's noise, and hands it out only in exchange
/// for the privacy event that the noise pays for, so no noisy step can go uncharged.
class Budget {
 public:
  /// The steps that are planned from here on, the next one first. It is called only when needed.
  using Upcoming = std::function<History()>;

  explicit Budget(const RunPlan& plan);

  /// Takes its limit from the plan: a certificate if there is one, and otherwise the target ε.
  void set_limit(const RunPlan& plan);

  /// Records one step. If the step would pass the limit, it records nothing and gives no key.
  std::optional<StepKey> spend(const Phase& event, const Upcoming& upcoming);

  /// The next steps, at most `most`, that fit the limit at their planned σ or any higher one.
  History affordable(std::int64_t most, const History& upcoming);

  /// The noisy queries for the held-out scores, whose cost is a part of the plan's Overhead.
  Queries score_queries(double sigma) const { return {key_, Purpose::scores, sigma}; }

  /// Counts these steps as spent, as when a run is resumed.
  void restore(const History& spent);

  const History& history() const { return history_; }
  std::int64_t steps() const { return steps_; }

 private:
  bool allows(const Phase& event, const Upcoming& upcoming);

  Key key_;
  History history_;
  std::int64_t steps_ = 0;
  std::int64_t last_step_ = 0;
  std::optional<BudgetCheck> check_;
  std::optional<RenyiFilter> filter_;
};

}  // namespace noisefloor
