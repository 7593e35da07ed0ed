#pragma once

#include <variant>

#include "engine/spec/stored_run.h"

// The events that a run reports while it goes on.
namespace noisefloor {

struct Activity {
  std::string text;
  double fraction = 0;
};

struct DataReady {
  std::shared_ptr<const DataSummary> summary;
};

struct Started {
  std::string id;
  RunPlan plan;
  ComputeConfig compute;
  std::shared_ptr<const StoredRun> earlier;  ///< What a run that is resumed has done so far.
  std::shared_ptr<const DataSummary> data;   ///< As a new run has prepared it.
};

struct SweepProgress {
  enum class State { running, finished, stopped };

  std::string id;
  State state = State::running;
  std::int64_t trial = 0;  ///< From 0.
  std::int64_t trials = 0;
  std::string point;
  double fraction = 0;
  double seconds_left = NAN;
  std::string problem;  ///< Why a point was left out, if one was.

  /// "trial 3 of 8 (ε 2), 0:41 left"
  std::string describe() const;
};

struct Paused {
  bool is_at_budget = false;  ///< See RunOptions::pauses_at_budget.
};

struct Notice {
  std::string text;
  bool is_danger = false;  ///< Whether something has gone wrong.
};

struct Failure {
  std::string message;
  std::string key;
  bool is_bad_input = false;
  std::shared_ptr<const DataSummary> profile;  ///< The columns of a table that was refused.
};

/// A job was stopped before it had anything to report.
struct Abandoned {};

/// A run ends with exactly one RunResult, Failure or Abandoned. A sweep ends the same way, but with
/// a SweepProgress that is no longer running in place of the RunResult.
using Progress = std::variant<Activity, DataReady, Started, StepReport, Evaluation, Paused, Notice,
                              RunResult, SweepProgress, Failure, Abandoned>;

bool is_last(const Progress& progress);

}  // namespace noisefloor
