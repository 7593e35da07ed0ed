#pragma once

#include "app/cli/command.h"
#include "engine/training/worker.h"
#include "engine/workspace/stored_run.h"

namespace noisefloor::cli {

/// What `train`, `resume` and `replay` share.
struct RunFlags {
  void add_to(CLI::App& app);
  /// Refuses a device or a folder that cannot be used, before any time is spent.
  void check(const RunOptions& chosen) const;

  RunOptions options;

  fs::path out;
};

/// Shows the progress of the run that `worker` has been given until it ends, and exports it.
/// `source` names what a wrong setting is in.
Output watch_run(Worker& worker, const RunFlags& flags, const std::string& source);

/// Adds a run that has ended to `output`, and exports it if `out` is not empty.
void conclude(const StoredRun& run, const fs::path& out, Output& output);

/// "accuracy 78.2%" or "RMSE 1.2"; empty for neither.
std::string quality(double accuracy, double rmse);

/// Hands the worker's progress to `handle` until that returns true. It stops the work at an
/// interrupt, and throws its failure.
void follow(Worker& worker, const std::string& source,
            const std::function<bool(const Progress&)>& handle);

}  // namespace noisefloor::cli
