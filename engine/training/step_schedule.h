#pragma once

#include "engine/spec/run_values.h"

namespace noisefloor {

/// Gives the σ, C and learning rate of each step. The plan sets their base values, the user's
/// steering overrides those, and the schedules multiply the result.
class StepSchedule {
 public:
  /// Keeps a reference to `plan`.
  explicit StepSchedule(const RunPlan& plan)
      : plan_(plan),
        base_{0, plan.noise_multiplier, *plan.experiment.privacy.max_grad_norm,
              *plan.experiment.optimizer.learning_rate} {}

  /// A report that holds the settings of the step after `taken`, and any steering that precedes it.
  StepReport next(std::int64_t taken);
  /// Call it once that step is taken, so that the steering is reported only once.
  void end_step() { steered_.reset(); }

  /// The steps that are planned after `taken`, with the σ that `next` gives for the first.
  History upcoming(std::int64_t taken);

  /// Takes effect at the next step. Refuses a value out of its range, and then changes nothing.
  void steer(const Steering& steering, std::int64_t taken);

  /// σ, C and the learning rate, before their schedules.
  const Change& base() const { return base_; }
  /// Sets each base value for which `change` is not NaN.
  void apply(const Change& change);
  /// Restores the base values and the place in the planned changes, after `taken` steps.
  void restore(const Change& base, std::int64_t taken);

 private:
  const RunPlan& plan_;
  Change base_;
  std::size_t next_change_ = 0;
  std::optional<Change> steered_;  ///< The user's changes since the last step.
};

}  // namespace noisefloor
