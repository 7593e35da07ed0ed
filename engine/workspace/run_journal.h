#pragma once

#include "engine/base/file_lock.h"
#include "engine/workspace/workspace.h"

namespace noisefloor {

/// The workspace's end of a run that is going. If it goes without `end`, however that happens, the
/// run is listed as interrupted, and what was charged stays charged.
class RunJournal {
 public:
  /// Stores a new run, of which the plan, the data, the arrangement and any sweep are given, and
  /// enters it in its data's ledger.
  RunJournal(const fs::path& workspace, StoredRun run);
  /// Takes up a stored run, and refuses one that is going or is over. It changes nothing yet.
  RunJournal(const fs::path& workspace, const std::string& id);

  const StoredRun& run() const { return run_; }
  /// For a new run that is bound for export, where its data's ledger now stands.
  const std::string& ledger_notice() const { return ledger_notice_; }
  fs::path checkpoint_file() const;

  /// Marks a run that was taken up as going, and forgets its metrics after its checkpoint. Its
  /// charged steps are `kept`.
  void go_on(const History& kept, const Arrangement& arrangement);

  /// These are written with the next charge or checkpoint.
  void note(const StepReport& report);
  void note(const Evaluation& evaluation);

  /// Returns once `history`, which ends with steps that are still to be taken, is safely on disk.
  void charge(const History& history);

  using Write = std::function<void(const fs::path&)>;
  /// Puts a new checkpoint in place of the last in one step, and charges exactly its history.
  void save(const TrainerState& state, const Write& write_checkpoint);
  /// The same, with the model. Only a run that is stopped keeps a checkpoint. `write_weights`
  /// returns their hash.
  void end(const RunResult& result, const TrainerState& state, const Write& write_checkpoint,
           const std::function<std::string(const fs::path&)>& write_weights);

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
