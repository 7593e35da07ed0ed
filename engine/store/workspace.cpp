#include "engine/store/workspace.h"

#include <random>

#include <fmt/chrono.h>

#include "engine/base/file_lock.h"
#include "engine/base/text.h"
#include "engine/store/migration.h"

namespace noisefloor {
namespace {

// The tables of version 1. A new workspace starts with them and is then migrated. No ledger table
// refers to `runs`, since charges remain when a run is deleted.
constexpr const char* tables = R"(
  CREATE TABLE runs (id TEXT PRIMARY KEY, name TEXT NOT NULL DEFAULT '', created INTEGER NOT NULL,
                     status TEXT NOT NULL, pinned INTEGER NOT NULL DEFAULT 0, sweep TEXT NOT NULL,
                     trial INTEGER NOT NULL, summary TEXT NOT NULL, moving TEXT NOT NULL);
  CREATE TABLE plans (run TEXT PRIMARY KEY REFERENCES runs ON DELETE CASCADE, fixed TEXT NOT NULL);
  CREATE TABLE metrics (run TEXT NOT NULL REFERENCES runs ON DELETE CASCADE, step INTEGER NOT NULL,
                        content TEXT NOT NULL);
  CREATE INDEX metrics_of_run ON metrics (run);
  CREATE TABLE sweeps (id TEXT PRIMARY KEY, content TEXT NOT NULL, finished INTEGER NOT NULL DEFAULT 0);
  CREATE TABLE ledgers (id INTEGER PRIMARY KEY AUTOINCREMENT, cap REAL, delta REAL, renyi_order REAL);
  CREATE TABLE data_sets (fingerprint TEXT PRIMARY KEY, ledger INTEGER NOT NULL REFERENCES ledgers,
                          name TEXT NOT NULL, sketch TEXT NOT NULL);
  CREATE TABLE charges (run TEXT PRIMARY KEY, fingerprint TEXT NOT NULL REFERENCES data_sets,
                        created INTEGER NOT NULL, mode TEXT NOT NULL, history TEXT, epsilon REAL,
                        renyi_order REAL);
  CREATE TABLE weights (hash TEXT NOT NULL, fingerprint TEXT NOT NULL, parent TEXT NOT NULL,
                        PRIMARY KEY (hash, fingerprint));
)";

constexpr const char* entry_columns =
    "SELECT id, name, created, status, pinned, sweep, trial, summary, rowid FROM runs";

Database open_database(const fs::path& folder) {
  check_writable(folder);
  std::error_code ignored;
  for (const char* name : {"runs", "locks", "snapshots"}) {
    check_writable(folder / name);
    fs::permissions(folder / name, fs::perms::owner_all, ignored);
  }
  const fs::path path = folder / "workspace.sqlite";
  // SQLite's busy timeout does not cover another process setting a new file's journal mode.
  const FileLock opening(folder / "locks" / "opening", true);
  if (!fs::exists(path, ignored)) {
    write_file(path, "");
    fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write, ignored);
  }
  Database database(path);
  const int version = database.value("PRAGMA user_version");
  if (version > workspace_version) {
    refuse("{}: it is in format version {}, from a newer Noisefloor; this one reads version {}",
           path.string(), version, workspace_version);
  }
  if (version < workspace_version) {
    database.transaction([&] {
      if (version == 0) database.run_script(tables);
      migrate_from_version_1(database);
      database.query(fmt::format("PRAGMA user_version = {}", workspace_version));
    });
  }
  return database;
}

std::string checked_id(const std::string& id) {
  if (id.empty() || id.find_first_not_of("0123456789abcdef-") != std::string::npos)
    refuse("{} is not an id", in_quotes(id));
  return id;
}

}  // namespace

fs::path default_workspace() {
  if (fs::path chosen = environment_variable("NOISEFLOOR_WORKSPACE"); !chosen.empty())
    return chosen;
  return user_folder("XDG_DATA_HOME", ".local/share") / "workspace";
}

std::string new_id() {
  const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  return fmt::format("{:%Y%m%d-%H%M%S}-{:06x}", now, std::random_device{}() & 0xFFFFFF);
}

Workspace::Workspace(const fs::path& folder) : folder_(folder), database_(open_database(folder)) {}

fs::path Workspace::run_folder(const std::string& id) const {
  return folder_ / "runs" / checked_id(id);
}
fs::path Workspace::snapshot_folder(const std::string& id) const {
  return folder_ / "snapshots" / checked_id(id);
}

fs::path Workspace::lock_file(const std::string& id) const {
  return folder_ / "locks" / checked_id(id);
}

RunEntry Workspace::entry_of(const Database::Row& row) const {
  RunEntry entry{row[0], row[1], row[2], row[3], row[4] != 0, row[5], row[6], row[8]};
  read_summary(unpacked(row[7]), entry);
  if (entry.status != "running" || is_locked(lock_file(entry.id))) return entry;
  // The run may have ended normally since its row was read.
  const auto again = database_.query(
      fmt::format("{} WHERE id = ? AND status != 'running'", entry_columns), {entry.id});
  if (!again.empty()) return entry_of(again[0]);
  entry.status = "interrupted";
  return entry;
}

std::vector<RunEntry> Workspace::runs(const std::string& sweep) const {
  std::vector<RunEntry> entries;
  for (const auto& row : database_.query(
           fmt::format("{} WHERE ?1 IN ('', sweep) ORDER BY rowid DESC", entry_columns), {sweep}))
    entries.push_back(entry_of(row));
  return entries;
}

std::string Workspace::find_run(const std::string& wanted) const {
  const auto found = database_.query(
      "SELECT id FROM runs WHERE ?1 != '' AND (name = ?1 OR substr(id, -length(?1)) = ?1 "
      "OR lower(?1) = 'run ' || rowid)",
      {wanted});
  if (found.size() == 1) return found[0][0];
  refuse("{}: {} run has the id or the name {}; `noisefloor-cli runs` lists them", folder_.string(),
         found.empty() ? "no" : "more than one", in_quotes(wanted));
}

StoredRun Workspace::run(const std::string& id, bool with_metrics) const {
  const auto rows = database_.query(
      "SELECT id, name, created, status, pinned, sweep, trial, summary, runs.rowid, moving, fixed "
      "FROM runs "
      "JOIN plans ON run = id WHERE id = ?",
      {id});
  if (rows.empty()) refuse("{}: it has no run {}", folder_.string(), in_quotes(id));
  StoredRun run{.entry = entry_of(rows[0]), .folder = run_folder(id)};
  if (run.entry.has_ended() && rows[0][3] == "running") return this->run(id, with_metrics);
  read_parts(unpacked(rows[0][10]), unpacked(rows[0][9]), run);
  if (!with_metrics) return run;
  for (const auto& row :
       database_.query("SELECT content FROM metrics WHERE run = ? ORDER BY rowid", {id}))
    read_metrics(unpacked(row[0]), run);
  return run;
}

void Workspace::rename(const std::string& id, const std::string& name) const {
  if (name.size() > 200) refuse("a run's name has at most 200 bytes");
  database_.query("UPDATE runs SET name = ? WHERE id = ?", {printable(trimmed(name)), id});
}

void Workspace::pin(const std::string& id, bool is_pinned) const {
  database_.query("UPDATE runs SET pinned = ? WHERE id = ?", {is_pinned, id});
}

void Workspace::remove(const std::string& id) const {
  const FileLock lock(lock_file(id), false);
  if (!lock.owns_lock()) refuse("run {} is going; stop it first", id);
  database_.query("DELETE FROM runs WHERE id = ?", {id});
  fs::remove_all(run_folder(id));
  fs::remove_all(snapshot_folder(id));
  fs::remove(lock_file(id));
}

}  // namespace noisefloor
