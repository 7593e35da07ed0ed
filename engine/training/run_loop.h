#pragma once

#include "engine/training/progress.h"

namespace noisefloor {

struct Dataset;

/// What a run loop hears between steps.
struct Orders {
  enum class Pace { go, wait, stop };

  Pace pace = Pace::go;
  std::optional<Steering> steering;
  bool is_single_step = false;  ///< Whether a wait follows this go.
};

/// The loop's line to whoever drives it.
struct RunLink {
  /// With `wait`, it blocks until there is something else to do than waiting.
  std::function<Orders(bool wait)> orders = [](bool) { return Orders(); };
  std::function<void(Progress)> report = [](const Progress&) {};
  Monitor monitor = unmonitored;
};

/// A run's place in a sweep.
struct Trial {
  std::string sweep;
  std::int64_t number = 0;
  double share = 1;  ///< It stops after this share of its steps.
  std::string id;    ///< Its run's, where that is chosen beforehand.
};

/// Prepares the data, plans, trains, measures, and keeps the run in the workspace, all on the
/// calling thread.
RunResult run_experiment(const Experiment& experiment, const Dataset& read,
                         const RunOptions& options, const RunLink& link = {},
                         const Trial& trial = {});

/// Goes on with a run that was stopped or interrupted, from its checkpoint. Refuses other data than
/// it began with.
RunResult resume_run(const std::string& id, const Dataset& read, const RunOptions& options,
                     const RunLink& link = {}, const Trial& trial = {});

}  // namespace noisefloor
