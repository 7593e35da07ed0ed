#pragma once

#include "app/cli/command.h"
#include "engine/base/safe_writing.h"
#include "engine/training/worker.h"
#include "engine/workspace/stored_run.h"

namespace noisefloor::cli {

/// What `train`, `resume` and `replay` share.
struct RunFlags {
  void add_to(CLI::App& app);
  /// Refuses a device, or a folder that a run of `experiment` could not be exported to, before any
  /// time or privacy is spent.
  void check(const Experiment& experiment, const RunOptions& chosen) const;

  /// `rules`, with what a run of `experiment` reads.
  OutputRules rules_for(const Experiment& experiment) const;

  RunOptions options;
  fs::path out;
  OutputRules rules;
};

/// Shows the progress of the run that `worker` has been given until it ends, and returns the run.
/// `source` names what a wrong setting is in.
StoredRun watch_run(Worker& worker, const RunFlags& flags, const std::string& source,
                    Output& output);

/// Adds a run that has ended to `output`, and exports it if `flags` have a folder. A seeded run is
/// exported as it is, and one that is not ready waits.
void conclude(const StoredRun& run, const RunFlags& flags, Output& output);

/// Exports a run, after training it once more if it must be, and adds what left to `output`.
void export_run(StoredRun run, const RunFlags& flags, bool as_it_is, Output& output);

/// "accuracy 78.2%" or "RMSE 1.2"; empty for neither.
std::string quality(double accuracy, double rmse);

/// Hands the worker's progress to `handle` until that returns true. It stops the work at an
/// interrupt, and throws its failure.
void follow(Worker& worker, const std::string& source,
            const std::function<bool(const Progress&)>& handle);

}  // namespace noisefloor::cli
