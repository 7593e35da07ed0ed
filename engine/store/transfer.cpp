#include "engine/store/transfer.h"

#include "engine/store/ledger.h"

namespace noisefloor {

Json packed_run(const Workspace& workspace, const std::string& id) {
  const Database& database = workspace.database();
  const auto runs = database.query(
      "SELECT id, created, status, sweep, trial, summary, moving FROM runs WHERE id = ?", {id});
  Json packed{
      {"run", runs.at(0)},
      {"fixed", database.value("SELECT fixed FROM plans WHERE run = ?", {id})},
      {"metrics",
       database.query("SELECT run, step, content FROM metrics WHERE run = ? ORDER BY rowid", {id})},
      {"weights",
       database.query(
           "SELECT hash, parent FROM weights JOIN charges USING (fingerprint) WHERE run = ?",
           {id})},
      {"files", Json::object()}};
  std::error_code ignored;
  for (const fs::path& file : fs::directory_iterator(workspace.run_folder(id), ignored)) {
    const std::string bytes = in_file(file, [&] { return read_file(file); });
    packed["files"][file.filename().string()] =
        Json::binary(Json::binary_t::container_type(bytes.begin(), bytes.end()));
  }
  return packed;
}

std::string unpack_run(const Workspace& workspace, const Json& packed, const DataSummary& data) {
  const auto row = packed.at("run").get<Database::Row>();
  StoredRun run{.entry = {.id = row.at(0), .created = row.at(1)}, .data = data};
  const std::string& id = run.entry.id;
  const fs::path folder = workspace.run_folder(id);
  const Json& files = packed.at("files");
  const auto write = [&](const std::string& name) {
    const Json::binary_t& bytes = files.at(name).get_binary();
    write_file(folder / fs::path(name).filename(),
               {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  };
  // The old card goes first, so that no failure leaves new weights under an old guarantee.
  std::error_code ignored;
  fs::remove(folder / model_card_file, ignored);
  for (const auto& file : files.items()) {
    if (file.key() != model_card_file) write(file.key());
  }
  if (files.contains(model_card_file)) write(model_card_file);

  const Database& database = workspace.database();
  database.transaction([&] {
    const Ledgers ledgers(workspace);
    if (database.value("SELECT run FROM charges WHERE run = ?", {id}).is_null())
      ledgers.charge(run);
    database.query(
        "INSERT INTO runs (id, created, status, sweep, trial, summary, moving) VALUES (?, ?, ?, ?, "
        "?, ?, ?) ON CONFLICT (id) DO UPDATE SET status = ?3, summary = ?6, moving = ?7",
        row);
    database.query("INSERT OR IGNORE INTO plans VALUES (?, ?)", {id, packed.at("fixed")});
    database.query("DELETE FROM metrics WHERE run = ?", {id});
    for (const Json& one : packed.at("metrics"))
      database.query("INSERT INTO metrics VALUES (?, ?, ?)", one.get<Database::Row>());
    for (const Json& one : packed.at("weights"))
      ledgers.note_weights(one.at(0), data, one.at(1), "");
  });
  for (const fs::path& file : std::vector<fs::path>(fs::directory_iterator(folder, ignored), {})) {
    if (!files.contains(file.filename().string())) fs::remove(file, ignored);
  }
  return id;
}

}  // namespace noisefloor
