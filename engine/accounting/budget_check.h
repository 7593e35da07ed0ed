#pragma once

#include <functional>

#include "engine/accounting/calibration.h"

namespace noisefloor {

/// Decides before each step whether it fits the budget. Computing ε at every step would be slow, so
/// many steps are approved at once: a run that keeps to its plan calls the accountant once.
class BudgetCheck {
 public:
  explicit BudgetCheck(const Target& target) : target_(target) {}

  /// Whether the step after `taken` may be taken at `noise_multiplier`. `upcoming` gives the
  /// planned steps, starting with this one.
  bool allows(const History& taken, std::int64_t step, double noise_multiplier,
              const std::function<History()>& upcoming);

  /// A history from the run's start that fits the budget and includes every step allowed so far.
  const History& approved() const { return approved_; }

 private:
  bool fits(const History& history, Effort effort) const;

  Target target_;
  /// A history that was found to fit. Raising any σ in it, or ending it early, fits too.
  History approved_;
  std::int64_t approved_steps_ = 0;
  std::size_t phase_ = 0;  ///< One past the phase of approved_ that ends at step phase_end_.
  std::int64_t phase_end_ = 0;
};

}  // namespace noisefloor
