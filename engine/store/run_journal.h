#pragma once

#include "engine/base/file_lock.h"
#include "engine/store/workspace.h"

namespace noisefloor {

/// Writes a running run's progress to the workspace. If `end` is never called, as after a crash,
/// the run is listed as interrupted, and what was charged stays charged.
class RunJournal {
 public:
  /// Stores a new run and enters it in its data's ledger. The caller fills in its id, plan, data,
  /// compute configuration and any sweep.
  RunJournal(const fs::path& workspace, StoredRun run);
  /// Opens a stored run to resume it, and changes nothing yet. Refuses one that is running or over.
  RunJournal(const fs::path& workspace, const std::string& id);

  const StoredRun& run() const { return run_; }
  /// A sentence on the ledger's new total, for a new run that is bound for export.
  const std::string& ledger_notice() const { return ledger_notice_; }
  fs::path checkpoint_file() const;

  /// Marks a resumed run as running, and deletes its metrics from after its checkpoint. `kept`
  /// becomes its charged history.
  void resume(const History& kept, const ComputeConfig& compute);

  /// These are written with the next charge or checkpoint.
  void note(const StepReport& report);
  void note(const Evaluation& evaluation);

  /// Returns once `history`, which ends with steps that are still to be taken, is safely on disk.
  void charge(const History& history);

  using Write = std::function<void(const fs::path&)>;
  /// Puts a new checkpoint in place of the last in one step, and charges exactly its history.
  void save(const TrainerState& state, const Write& write_checkpoint);
  /// Keeps a snapshot, unless there is one of this step. It is listed with the next charge.
  void snapshot(const TrainerState& state, const Write& write_checkpoint);
  /// Takes the budget out of the run's plan, from `step` on.
  void pass_budget(std::int64_t step);
  /// Ends the run and stores its model. Only a stopped run keeps a checkpoint. `write_weights`
  /// returns the weights' hash, and `card_of` gives the run's model.json.
  void end(const RunResult& result, const TrainerState& state, const Write& write_checkpoint,
           const std::function<std::string(const fs::path&)>& write_weights,
           const std::function<Json(const StoredRun&)>& card_of);

  /// Ends a run that has no model to keep.
  void fail(const RunResult& result);

 private:
  void commit(const std::function<void()>& more = {});
  void remove_old_checkpoints(bool keeps_latest) const;

  Workspace workspace_;
  FileLock lock_;
  StoredRun run_;
  std::string ledger_notice_;
  std::vector<std::pair<std::int64_t, Json>> unwritten_;
};

}  // namespace noisefloor
