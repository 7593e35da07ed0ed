#pragma once

#include "engine/base/file_lock.h"
#include "engine/runs/loop/run_experiment.h"
#include "engine/store/workspace.h"

// Runs whole trials of a sweep on the followers. A follower keeps its trial in a workspace of its
// own until the trial ends, and then sends it to the leader, so that they need no shared files.
namespace noisefloor::workers {

class RemoteTrials {
 public:
  /// Without a group there is never an idle worker. `workspace` and `data` must outlive it.
  RemoteTrials(std::shared_ptr<ProcessGroup> group, const Workspace& workspace, const RunData& data)
      : group_(std::move(group)), workspace_(workspace), data_(data) {}

  bool has_idle_worker() const { return group_ && std::ssize(assigned_) + 1 < group_->size; }
  bool has_running_trials() const { return !assigned_.empty(); }

  /// Gives a trial to an idle worker. `run` is the id of the trial's run if it has begun, or empty.
  /// A new run is entered in the ledger first.
  void assign(Trial trial, const Experiment& experiment, const std::string& run);
  /// Has each worker send its trial back after the current step.
  void stop_all();

  struct Update {
    std::int64_t trial;
    double done = NAN;    ///< The share of its steps, while it is going.
    std::string run;      ///< Its id, once it is back in the workspace.
    std::string refusal;  ///< Why its settings cannot run.
  };
  /// Reads the followers' messages, without waiting. Throws if one failed for another reason than
  /// its trial's settings.
  std::vector<Update> updates();

 private:
  std::shared_ptr<ProcessGroup> group_;
  const Workspace& workspace_;
  const RunData& data_;
  Json input_hashes_;
  struct Assignment {
    Trial trial;
    bool is_new;
    std::unique_ptr<FileLock> lock;  ///< Keeps others from resuming or deleting the run.
  };
  std::map<int, Assignment> assigned_;  ///< By worker.
  bool is_stopped_ = false;
};

/// Runs a trial on a follower, until it ends or the leader sends a message. Returns the reply.
Json run_assigned_trial(ProcessGroup& group, const Json& command,
                        const std::optional<Experiment>& own, const RunData& data,
                        RunOptions options, const Monitor& monitor);

}  // namespace noisefloor::workers
