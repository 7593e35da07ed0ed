#pragma once

#include "engine/runs/workers/process_group.h"
#include "engine/spec/progress.h"

namespace noisefloor {

/// What a run is told between steps.
struct RunCommand {
  enum class Pace { go, wait, stop };

  Pace pace = Pace::go;
  std::optional<Steering> steering;
  bool is_single_step = false;  ///< Whether the run pauses again after one step.
};

/// How a run talks to whoever drives it.
struct RunContext {
  /// With `wait`, it blocks until the run is resumed, stepped or stopped.
  std::function<RunCommand(bool wait)> next_command = [](bool) { return RunCommand(); };
  std::function<void(Progress)> report = [](const Progress&) {};
  Monitor monitor = unmonitored;
  /// For a process that leads other workers; otherwise null.
  std::shared_ptr<workers::ProcessGroup> group;
  bool wants_curves = true;  ///< If false, the model is evaluated only when the run pauses or ends.
};

/// A run's place in a sweep.
struct Trial {
  std::string sweep;
  std::int64_t number = 0;
  double share = 1;  ///< It stops after this share of its steps.
  std::string id;    ///< The id of the trial's run, if that is chosen beforehand.
};

}  // namespace noisefloor
