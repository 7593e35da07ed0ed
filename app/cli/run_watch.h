#pragma once

#include "app/cli/command.h"
#include "app/cli/progress_bar.h"
#include "engine/base/safe_writing.h"
#include "engine/runs/run_thread.h"
#include "engine/store/run_records.h"

namespace noisefloor::cli {

/// What `train`, `resume`, `branch` and `replay` share.
struct RunFlags {
  void add_to(CLI::App& app);
  /// Refuses a device, or a folder that a run of `experiment` could not be exported to, before any
  /// time or privacy is spent.
  void check(const Experiment& experiment, const RunOptions& chosen) const;

  /// A copy of `rules` that also protects the files that a run of `experiment` reads.
  OutputRules rules_for(const Experiment& experiment) const;

  RunOptions options;
  double progress_seconds = usual_log_seconds;
  fs::path out;
  std::optional<std::int64_t> rows;  ///< Of a synthetic table.
  OutputRules rules;
};

/// Prints the progress of the run on `thread` until it ends, and returns the stored run. `source`
/// names the experiment's file or run in a message about a wrong setting.
StoredRun watch_run(RunThread& thread, const RunFlags& flags, const std::string& source,
                    Output& output);

/// Describes a run that has ended in `output`, and exports it if --out was given. A seeded run is
/// exported as it is. A stopped run that cannot be exported yet gets a warning to resume it.
void report_and_export(const StoredRun& run, const RunFlags& flags, Output& output);

/// Exports a run, first training it again as a Release run if that is needed for a guarantee, and
/// describes the export in `output`.
void export_run(StoredRun run, const RunFlags& flags, bool as_it_is, Output& output);

/// A line for each score beside a guess's, and one for the threshold. Each starts with a line
/// break.
std::string score_lines(const Scores& scores, const Prepared& data);

/// Such as "accuracy 78.2%" or "RMSE 1.2"; empty if there is no score.
std::string quality(double accuracy, double rare_outcome_auc, double rmse, double perplexity);

/// Passes the run thread's progress to `handle` until `handle` returns true. Stops the thread at an
/// interrupt, and throws if the thread reports a failure.
void follow(RunThread& thread, const std::string& source,
            const std::function<bool(const Progress&)>& handle);

}  // namespace noisefloor::cli
