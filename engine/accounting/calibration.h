#pragma once

#include <optional>

#include "engine/accounting/overhead.h"
#include "engine/accounting/schedule.h"

// Each function here returns a setting whose cost it has evaluated and found within the target, so
// none overshoots. σ lands within 0.02% of the target; whole numbers land as near as they can.
namespace noisefloor {

/// What a run may cost.
struct Target {
  enum class Measure { epsilon, advantage, true_positive_rate };

  double value = 0;
  double delta = 1e-5;  ///< For Measure::epsilon.
  Accountant accountant = Accountant::prv;
  Measure measure = Measure::epsilon;
  double false_positive_rate = 0.01;  ///< For Measure::true_positive_rate.
  Overhead overhead;                  ///< For Measure::epsilon: what is spent beside the steps.
};

/// What `history` costs in the target's measure.
double cost(const History& history, const Target& target, Effort effort = Effort::full);

/// A planned run. Each calibration ignores the field that it solves for.
struct Plan {
  double noise_multiplier = 1;  ///< At the first step.
  double sample_rate = 0;       ///< Used where `records` is 0.
  std::int64_t records = 0;
  std::int64_t batch_size = 0;
  std::int64_t steps = 0;  ///< Used where `epochs` is empty.
  std::optional<double> epochs;
  Schedule noise_schedule;
  History spent;  ///< Earlier steps on the same records, which count against the target.

  double rate() const;
  std::int64_t step_count() const;
  /// `spent`, and then this run.
  History history() const;
};

/// The least σ at the first step.
double calibrate_noise(const Plan& plan, const Target& target, Effort effort = Effort::full);

/// The most steps, which may be 0.
std::int64_t calibrate_steps(const Plan& plan, const Target& target, Effort effort = Effort::full);

/// The largest batch size.
std::int64_t calibrate_batch_size(const Plan& plan, const Target& target,
                                  Effort effort = Effort::full);

/// The fewest records.
std::int64_t calibrate_records(const Plan& plan, const Target& target,
                               Effort effort = Effort::full);

}  // namespace noisefloor
