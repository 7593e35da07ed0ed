#pragma once

#include <optional>

#include "engine/base/files.h"
#include "engine/base/json.h"

// What a user says about their data: the "data" section of an experiment.
namespace noisefloor {

/// Which units ε protects: none, the training units, or the held-out units too.
enum class Protection { none, training, all };

inline constexpr int max_image_size = 256;

struct DataSpec {
  std::string builtin;
  fs::path train;
  fs::path test;
  fs::path labels;  ///< A table that gives each picture its label.
  Json label;       ///< A column's name, its number from 1, or null.
  /// The column that names the person, given like `label`. False says that each row is a different
  /// person. With null, the column names are used to guess.
  Json person;
  std::string task = "auto";
  std::optional<std::int64_t> padding;  ///< The id of the token that pads a sequence.
  Json schema;                          ///< A list of columns, or null.
  std::string sheet;
  std::string encoding = "utf-8";
  std::optional<std::int64_t> header;  ///< Its line; 0 for none.
  std::string decimal = "auto";
  std::string date_order = "auto";
  std::optional<std::int64_t> last_year;
  std::string damaged_rows = "refuse";
  std::string repeated_names = "ask";
  std::string text = "bytes";
  std::int64_t max_length = 160;
  std::int64_t hash_buckets = 8192;
  std::optional<std::int64_t> image_size;
  std::string colour = "auto";
  std::optional<std::int64_t> bit_depth;
  std::string channels = "auto";
  std::string integers = "auto";
  Json group;  ///< A column, as `label` names one.
  /// What the user declares to be public knowledge: "nothing", "held_out", "schema" or "all".
  std::string declared_public = "nothing";
  fs::path stand_in;     ///< A synthetic table that Explore runs read in place of the data.
  std::string tuned_on;  ///< The run that made it, whose cost is added to an export's.

  bool synthesizes() const { return task == "synthesis"; }

  /// With a public schema nothing has to be fitted, so every record is trained on.
  bool holds_out() const { return declared_public != "schema" && !synthesizes(); }

  /// Whether the task is one whose labels only arrays hold.
  bool has_array_task() const { return task == "next_token" || task == "multi_label"; }

  /// The bins of a synthesizer always come from noisy queries.
  Protection protection() const {
    if (synthesizes()) return Protection::all;
    if (!builtin.empty() || declared_public == "all") return Protection::none;
    return declared_public == "held_out" ? Protection::training : Protection::all;
  }

  bool operator==(const DataSpec&) const = default;
};

}  // namespace noisefloor
