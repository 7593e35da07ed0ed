#pragma once

#include <memory>

#include "engine/accounting/overhead.h"
#include "engine/spec/data_spec.h"
#include "engine/spec/model_summary.h"
#include "engine/spec/released.h"

namespace noisefloor {

/// Something that the user should know about how the data was read.
struct Remark {
  std::string text;
  bool is_warning = false;
  /// The setting that would deal with it, if the window can offer that.
  std::string key;
};

struct ColumnSummary {
  std::string name;
  std::string kind;
  /// Its entry in a schema: its kind, and what the user gave. Of private data it holds no fitted
  /// value, since whatever is copied into a schema counts as public from then on.
  Json schema;
  std::string values;  ///< Its range or its number of categories, in words.
  std::int64_t missing = 0;
};

/// Tells one set of records from another, whatever their order. It is a function of the records, so
/// it stays in the workspace.
struct DataIdentity {
  std::string fingerprint;
  std::string sequence;  ///< Of the encoded records in their order. A run sets it, for resuming.
  /// The smallest hashes of the records (a MinHash sketch), to estimate the overlap of two sets.
  std::vector<std::uint64_t> sketch;
  /// The same for other views of the records: with their cells in any order, without one column,
  /// and of a test file.
  std::vector<std::vector<std::uint64_t>> views;
  /// For each column, a hash of its cells in any order, and the bits of evidence that a match
  /// gives.
  std::vector<std::pair<std::uint64_t, double>> columns;
  /// Such as "a table" or "arrays of 3×32×32". The same people may go unnoticed in another form.
  std::string form;
};

/// Each unit's contribution to the preparation's noisy queries. Each kind of data has a subclass.
struct Contributions {
  virtual ~Contributions() = default;
};

/// What is known of data. After reading, all of it is exact and only for the owner to see. After
/// prepare (engine/privacy/statistics/preparation.h), all that a model or an export depends on is
/// noisy.
struct DataSummary {
  enum class Kind { image, table, array, tokens, text };

  std::string name;
  std::string credit;
  Kind kind = Kind::array;
  TensorSpec input;
  std::vector<std::string>
      classes;  ///< Empty for regression and next_token. Each of many labels is "no" or "yes".
  /// For a table: each class's share of the units. It is empty if that is not known.
  std::vector<double> class_shares;
  std::int64_t outputs = 0;     ///< What the model must give for each record.
  std::int64_t vocabulary = 0;  ///< The tokens that a preset makes room for.
  double target_scale = 1;      ///< A regression's outputs are in units of this.
  Protection protection = Protection::none;
  bool holds_out = true;
  std::string unit = "row";  ///< Or "person". train_records and test_records count these.
  std::int64_t train_records = 0;
  std::int64_t test_records = 0;
  std::int64_t rows = 0;  ///< In data.train, with those that are held out or have no label.
  Json encoding;  ///< How a record becomes the model's input; it goes with an exported model.
  std::vector<Remark> remarks;
  DataIdentity identity;
  bool tests_on_training_records = false;
  std::string person;           ///< The column that names the person, if one does.
  std::string person_question;  ///< Why the user must say who a person is before a run with noise.
  std::string input_question;   ///< Why the user must say what an array of integers holds.
  /// What the user must settle before a run starts, since the file can be read in two ways.
  std::optional<Remark> question;
  bool is_folder_of_files = false;        ///< Whether data.person takes a file_grouping.
  std::vector<std::string> other_arrays;  ///< The arrays or columns that could name the person.
  /// False while the columns' names are only guessed to be a header, and could be a record.
  bool has_confirmed_names = true;
  /// Whether the layout and the settings alone suggest text. The default batch size and epochs
  /// depend on this, since they must not depend on the preparation's noisy answers.
  bool expects_text = false;
  std::shared_ptr<const Contributions> contributions;  ///< Null unless protection is `all`.

  // These come from prepare.
  Overhead overhead;
  double default_delta = NAN;
  std::optional<Released<Prepared>> released;
  /// The pretrained model that the records are encoded for, or null. It has the keys source (which
  /// may be a path), name, revision, fingerprint, config and, for texts, mean_length.
  Json pretrained;
  /// What is known of the model in model.file, or null. See ImportedModel::description.
  Json imported;

  std::vector<ColumnSummary> columns;
  std::optional<std::size_t> label;        ///< Which of `columns` it is.
  std::vector<std::int64_t> class_counts;  ///< Among the held-out records.
  std::vector<std::string> groups;         ///< The values of data.group.

  /// A few records: pictures (channels × height × width bytes) or a cell for each column.
  struct Sample {
    std::string label;
    std::vector<std::uint8_t> pixels;
    std::vector<std::string> cells;
  };
  std::vector<Sample> samples;

  /// data.task, as it was given or found.
  std::string task() const {
    if (encoding.contains("task")) return encoding["task"];
    return classes.empty() ? "regression" : "classification";
  }
  bool is_regression() const { return task() == "regression"; }
  bool predicts_tokens() const { return task() == "next_token"; }
  bool synthesizes() const { return task() == "synthesis"; }
  bool has_many_labels() const { return task() == "multi_label"; }
  /// Of two classes, the one that a threshold is about: the second, unless the first is rare.
  std::int64_t positive_class() const {
    return class_shares.size() == 2 && class_shares[0] < 0.35 ? 0 : 1;
  }
  Prepared prepared() const {
    return {
        encoding,        classes, groups,        outputs,
        input.is_tokens, unit,    train_records, protection == Protection::all ? 0 : test_records,
        positive_class()};
  }
  bool has_schema() const { return !columns.empty() && !columns[0].schema.is_null(); }
};

/// An error in a table whose columns were already read. `profile` helps the user to fix it.
class TableError : public InputError {
 public:
  TableError(const InputError& cause, std::shared_ptr<const DataSummary> seen)
      : InputError(cause), profile(std::move(seen)) {}

  std::shared_ptr<const DataSummary> profile;
};

inline constexpr const char* what_is_kept_of_persons =
    "Each synthetic row is like one row of one person, and every person weighs the same. The ids, "
    "the number of rows that a person has, and the links between a person's rows are not kept.";

inline constexpr std::int64_t max_classes = 10'000;
/// Whole numbers with more values than this are taken for a quantity, unless data.task says not.
inline constexpr std::size_t max_inferred_classes = 100;

inline constexpr std::size_t preview_samples = 24;

/// Where nearly every record has a label of its own, the label is probably a quantity or a name.
inline void check_class_count(std::int64_t classes, std::int64_t records, const std::string& task) {
  if (task != "auto" || classes <= 30 || 2 * classes <= records) return;
  refuse_key("data.task",
             "it has {} different labels in {} records; set data.task to \"regression\", or to "
             "\"classification\" if they really are classes",
             classes, records);
}

}  // namespace noisefloor
