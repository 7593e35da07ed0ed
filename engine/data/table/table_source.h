#pragma once

#include "engine/data/records/dataset.h"
#include "engine/data/records/label_set.h"
#include "engine/data/records/persons.h"
#include "engine/data/table/row_encoder.h"

namespace noisefloor {

/// A table and its test file, open for reading.
struct TableFiles {
  TableFiles(const DataSpec& spec, const Monitor& monitor);

  /// Visits the training file's rows and then the test file's. `number` counts through both.
  using Visit = std::function<void(const Table::Row&, std::size_t number, bool is_in_test_file)>;
  void for_each(std::string_view activity, const Monitor& monitor, const Visit& visit);

  Table train;
  std::optional<Table> test;
};

/// A table whose rows are assigned to units and splits. It reads its files again to encode them.
class TableSource final : public Source {
 public:
  TableSource(DataSpec spec, Tokenizer tokenizer, Units units, std::vector<std::uint64_t> hashes)
      : spec_(std::move(spec)),
        tokenizer_(std::move(tokenizer)),
        units_(std::move(units)),
        hashes_(std::move(hashes)) {}

  void encode(Dataset& data, const Monitor& monitor) const override;

  struct Labels {
    LabelSet classes;
    bool has_minus = false;  ///< Whether a dash is a class, beside a plus sign.
    /// If it is not set, the groups are the values that the held-out rows have.
    std::optional<std::vector<std::string>> groups;
  };

  /// Called for each row before it is encoded.
  using Observer = std::function<void(const Table::Row&, std::size_t number, bool is_in_test_file,
                                      bool has_label)>;

  /// Fills the splits, and writes the classes and the groups into the summary.
  void encode(TableFiles& files, const RowEncoder& encoder, Labels labels, Dataset& data,
              const Monitor& monitor, const Observer& observe = {}) const;

  const Units& units() const { return units_; }

 private:
  void encode_bins(TableFiles& files, Dataset& data, const Monitor& monitor) const;

  DataSpec spec_;
  Tokenizer tokenizer_;
  Units units_;
  std::vector<std::uint64_t> hashes_;
};

/// Records with no labels, and with room in x for `rows` rows, which encode_row fills.
Records allocate_rows(const RowEncoder& encoder, std::int64_t rows);
void encode_row(const RowEncoder& encoder, const Table::Row& row, const Tensor& inputs,
                std::int64_t place);

/// A data set from a table, and from a second one for testing if `spec` names it.
Dataset load_table_data(const DataSpec& spec, const Monitor& monitor, const Tokenizer& tokenizer);

}  // namespace noisefloor
