#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/base/files.h"
#include "engine/base/json.h"
#include "engine/layers/signature.h"

// What a user says about data, and what is known of it once read. No tensor is needed for either.
namespace noisefloor {

struct DataSpec {
  std::string builtin;
  fs::path train;
  fs::path test;
  Json label;  ///< A column's name, its number from 1, or null.
  std::string task = "auto";
  Json schema;  ///< A list of columns, or null.
  std::string sheet;
  std::optional<std::int64_t> header;  ///< Its line; 0 for none.
  std::string decimal = "auto";
  std::string date_order = "auto";
  std::string text = "bytes";
  std::int64_t max_length = 160;
  std::int64_t hash_buckets = 8192;
  std::optional<std::int64_t> image_size;
  std::string colour = "auto";
  std::string channels = "auto";
  Json group;  ///< A column, as `label` names one.
  /// What the user declares to be public knowledge: "nothing", "held_out" or "schema".
  std::string declared_public = "nothing";
  /// model.pretrained: a folder or a hub name. It stands here since it decides how records are
  /// encoded.
  std::string pretrained;

  /// With a public schema nothing has to be fitted, so every record is trained on.
  bool holds_out() const { return declared_public != "schema"; }

  bool operator==(const DataSpec&) const = default;
};

/// Something that the user should know about how the data was read.
struct Remark {
  std::string text;
  bool is_warning = false;
  /// Whether it is computed from training records, and so must not go with a Release run.
  bool is_exact = false;
};

struct ColumnSummary {
  std::string name;
  std::string kind;
  /// Its entry in a schema: its kind and categories, and what the user gave.
  Json schema;
  /// The least and the greatest held-out value, as text.
  std::array<std::string, 2> range;
  std::int64_t missing = 0;  ///< Among the held-out records.
};

/// Tells one set of records from another, whatever their order. It is a function of the records, so
/// it stays in the workspace.
struct DataIdentity {
  std::string fingerprint;
  std::string sequence;  ///< Of the encoded records in their order. A run sets it, for resuming.
  /// The least hashes of the records, from which the overlap of two sets can be estimated.
  std::vector<std::uint64_t> sketch;
};

/// But for `identity` and the exact remarks, everything here is public under the privacy rules, or
/// comes from the held-out records.
struct DataSummary {
  enum class Kind { image, table, array, tokens, text };

  std::string name;
  std::string credit;
  Kind kind = Kind::array;
  Signal input;
  std::vector<std::string> classes;  ///< Empty for regression.
  std::int64_t outputs = 0;          ///< What the model must give for each record.
  std::int64_t vocabulary = 0;       ///< The tokens that a preset makes room for.
  double target_scale = 1;           ///< A regression's outputs are in units of this.
  std::int64_t train_records = 0;
  std::int64_t test_records = 0;
  std::int64_t rows = 0;  ///< In data.train, with those that are held out or have no label.
  Json encoding;  ///< How a record becomes the model's input; it goes with an exported model.
  std::vector<Remark> remarks;
  DataIdentity identity;
  bool tests_on_training_records = false;
  /// The pretrained model that the records are encoded for, as pretrained/base_model.h has it, or
  /// null.
  Json pretrained;

  std::vector<ColumnSummary> columns;
  std::optional<std::size_t> label;        ///< Which of `columns` it is.
  std::vector<std::int64_t> class_counts;  ///< Among the held-out records.
  std::vector<std::string> groups;         ///< The held-out values of data.group.

  /// A few held-out records: pictures (channels × height × width bytes) or a cell for each column.
  struct Sample {
    std::string label;
    std::vector<std::uint8_t> pixels;
    std::vector<std::string> cells;
  };
  std::vector<Sample> samples;

  bool is_regression() const { return classes.empty(); }
  bool has_schema() const { return !columns.empty() && !columns[0].schema.is_null(); }
};

/// A table that was refused after its columns were seen. They help to choose the remedy.
class TableError : public InputError {
 public:
  TableError(const InputError& cause, std::shared_ptr<const DataSummary> seen)
      : InputError(cause), survey(std::move(seen)) {}

  std::shared_ptr<const DataSummary> survey;
};

inline constexpr std::int64_t max_classes = 10'000;
inline constexpr std::size_t preview_samples = 24;

/// The set of labels is published with a model. Where nearly every record has a label of its own,
/// that would publish the records, so it takes the user's word.
inline void check_class_count(std::int64_t classes, std::int64_t records, const std::string& task) {
  if (task != "auto" || classes <= 30 || 2 * classes <= records) return;
  refuse_key("data.task",
             "it has {} different labels in {} records, and the set of labels is not protected; "
             "set data.task to \"regression\", or to \"classification\" if they are public",
             classes, records);
}

}  // namespace noisefloor
