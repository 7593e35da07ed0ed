#include "engine/store/migration.h"

#include <array>

namespace noisefloor {
namespace {

void add_missing(Json& object, const Json& defaults) {
  for (const auto& [key, value] : defaults.items()) object.emplace(key, Json(value));
}

/// The experiment without what version 1 fitted to the records and wrote into it.
Json as_given(Json experiment, std::int64_t records) {
  Json& data = experiment["data"];
  if (data.contains("builtin")) return experiment;
  if (data.contains("schema")) {
    for (Json& column : data["schema"]) column.erase("categories");
  }
  if (data.value("public", "") == "schema") data.erase("public");
  if (Json& privacy = experiment["privacy"]; records >= 100'000 || privacy["delta"] == 1e-5)
    privacy.erase("delta");
  if (Json& training = experiment["training"]; training["batch_size"] == records)
    training.erase("batch_size");
  return experiment;
}

Json migrated(Json fixed) {
  constexpr std::array kinds{"image", "table", "array", "tokens", "text"};
  const Json nothing_spent{{"count_epsilon", 0},
                           {"preparation_sigma", 0},
                           {"threshold_delta", 0},
                           {"reserved_delta", 0},
                           {"has_noisy_scores", false}};
  const std::int64_t records = fixed.at("plan").at("records");
  const bool is_public = fixed.at("experiment").at("data").contains("builtin");
  // Version 1 guessed the label where this one asks, so the run keeps the one that it had.
  if (const Json& encoding = fixed.at("data").at("encoding");
      !is_public && encoding.contains("columns") &&
      !fixed["experiment"]["data"].contains("label")) {
    const std::size_t label = encoding.at("label");
    const bool is_keyed =
        fixed["experiment"]["data"].value("train", "").find(".json") != std::string::npos;
    fixed["experiment"]["data"]["label"] =
        is_keyed ? encoding["columns"].at(label - 1).at("name") : Json(label);
  }
  fixed["given"] = as_given(fixed["experiment"], records);
  // Version 1 took each row as a unit, and a resumed run must do the same.
  if (!is_public) fixed["experiment"]["data"]["person"] = false;
  fixed["plan"]["exact_records"] = records;
  add_missing(fixed["arrangement"], {{"workers", 1}});
  if (fixed.contains("certificate"))
    fixed["certificate"].update(
        {{"scores_sigma", 0}, {"inherited_epsilon", 0}, {"inherited_delta", 0}});

  Json& data = fixed.at("data");
  add_missing(data, {{"input.is_pretrained", false}, {"pretrained", nullptr}});
  data.update({{"kind", kinds.at(data.at("kind").get<std::size_t>())},
               {"protection", is_public ? "none" : "training"},
               {"unit", "row"},
               {"expects_text", data.at("input.is_tokens")},
               {"overhead", nothing_spent},
               // Equal rows are now split in another way, so the fingerprint alone is compared.
               {"identity.sequence", ""}});
  return fixed;
}

}  // namespace

void migrate_from_version_1(const Database& database) {
  database.run_script(R"(
    ALTER TABLE data_sets ADD COLUMN views TEXT;
    ALTER TABLE charges ADD COLUMN cost TEXT;
    ALTER TABLE weights ADD COLUMN certified_run TEXT;
    CREATE TABLE outputs (path TEXT PRIMARY KEY, hash TEXT NOT NULL);
  )");
  for (const auto& row :
       database.query("SELECT id, summary, fixed FROM runs JOIN plans ON run = id")) {
    Json summary = unpacked(row[1]);
    summary.update({{"is_certified", false}, {"has_narrow_guarantee", true}, {"replays", ""}});
    database.query("UPDATE runs SET summary = ? WHERE id = ?", {summary, row[0]});
    database.query("UPDATE plans SET fixed = ? WHERE run = ?",
                   {migrated(unpacked(row[2])), row[0]});
  }
}

}  // namespace noisefloor
