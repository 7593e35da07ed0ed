#pragma once

#include "engine/store/database.h"
#include "engine/store/run_records.h"

namespace noisefloor {

inline constexpr int workspace_version = 2;

// The files in a run's folder. An export uses the first two names too.
inline constexpr const char* weights_file = "model.safetensors";
inline constexpr const char* model_card_file = "model.json";
/// Says where a run's pretrained weights are, since its folder holds only the trained ones. It may
/// contain a path, and is not exported.
inline constexpr const char* base_file = "base.json";

/// $NOISEFLOOR_WORKSPACE, or noisefloor/workspace in the user's data folder.
fs::path default_workspace();

/// A unique id for a run or a sweep. Ids sort by time.
std::string new_id();

/// A folder that keeps runs, sweeps and ledgers in workspace.sqlite, and each run's weights in
/// runs/ID/. Any number of threads and programs may each open it at once. It is as confidential as
/// the data.
class Workspace {
 public:
  /// Creates the workspace if it does not exist.
  explicit Workspace(const fs::path& folder);

  /// The newest first; with `sweep`, only its trials.
  std::vector<RunEntry> runs(const std::string& sweep = {}) const;
  /// The id of the one run that has this id, this end of an id, this name, or a number as in "Run
  /// 4".
  std::string find_run(const std::string& wanted) const;
  StoredRun run(const std::string& id, bool with_metrics = true) const;

  void rename(const std::string& id, const std::string& name) const;
  /// A pinned run is drawn as the baseline of every run on its data.
  void pin(const std::string& id, bool is_pinned) const;
  /// Refuses a run that is going. Its charge stays in the ledger.
  void remove(const std::string& id) const;

  /// Changes when another connection has written.
  std::int64_t revision() const { return database_.value("PRAGMA data_version"); }

  const fs::path& folder() const { return folder_; }
  fs::path run_folder(const std::string& id) const;
  fs::path snapshot_folder(const std::string& id) const;
  /// Held for as long as the run or sweep `id` is going.
  fs::path lock_file(const std::string& id) const;
  const Database& database() const { return database_; }

 private:
  RunEntry entry_of(const Database::Row& row) const;

  fs::path folder_;
  Database database_;
};

}  // namespace noisefloor
