#pragma once

#include "engine/workspace/database.h"
#include "engine/workspace/stored_run.h"

namespace noisefloor {

inline constexpr int workspace_version = 2;

/// $NOISEFLOOR_WORKSPACE, or noisefloor/workspace in the user's data folder.
fs::path default_workspace();

/// Sorts by time, and is unique.
std::string new_id();

/// A folder that keeps runs, sweeps and ledgers in workspace.sqlite, and each run's weights in
/// runs/ID/. Any number of threads and programs may each open it at once. It is as confidential as
/// the data (privacy rule 12).
class Workspace {
 public:
  /// Makes it if need be.
  explicit Workspace(const fs::path& folder);

  /// The newest first; with `sweep`, only its trials.
  std::vector<RunEntry> runs(const std::string& sweep = {}) const;
  /// The id of the one run that has this id, this end of an id, or this name.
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
  /// Held for as long as the run or sweep `id` is going.
  fs::path lock_file(const std::string& id) const;
  const Database& database() const { return database_; }

 private:
  RunEntry entry_of(const Database::Row& row) const;

  fs::path folder_;
  Database database_;
};

/// The settings that are not the same in all these experiments: each key, with a value for each.
std::vector<std::pair<std::string, std::vector<Json>>> differences(
    const std::vector<Experiment>& experiments);

}  // namespace noisefloor
