#pragma once

#include "engine/accounting/history.h"

namespace noisefloor {

/// How a setting moves over a run, as a multiple of its starting value.
struct Schedule {
  std::string type = "constant";  ///< One of schedule_types().
  double final_ratio = 0.5;       ///< The multiple at the end.
  std::int64_t stages = 3;        ///< The number of plateaus of a "step" schedule.

  bool operator==(const Schedule&) const = default;
};

const std::vector<std::string>& schedule_types();
void check_schedule(const Schedule& schedule);

/// The smooth schedules move in this many equal stages, so that a history stays short enough to be
/// accounted exactly and to be written in a report.
inline constexpr std::int64_t max_schedule_stages = 50;
inline constexpr double max_schedule_ratio = 1000;

/// The multiple at `step`, counted from 0, in a run of `steps`.
double schedule_factor(const Schedule& schedule, std::int64_t step, std::int64_t steps);

/// The history of a run that starts at `phase`'s σ and follows `schedule`.
History scheduled(const Phase& phase, const Schedule& schedule);

}  // namespace noisefloor
