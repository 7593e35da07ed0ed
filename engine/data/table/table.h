#pragma once

#include <array>

#include "engine/base/record_files.h"
#include "engine/data/readers/header.h"
#include "engine/data/readers/row_source.h"
#include "engine/data/table/decimal_check.h"
#include "engine/data/table/kept_rows.h"
#include "engine/spec/data_summary.h"

namespace noisefloor {

/// A file of records with named columns, in any of the formats for tables.
class Table {
 public:
  using Row = ParsedRow;

  /// The columns that another file, or a model, has.
  struct Layout {
    std::string owner;
    std::vector<std::string> names;
    bool has_header = true;
    std::vector<bool> is_needed;
    /// Whether the names are the keys that records happen to have, in no order of their own.
    bool is_keyed = false;
    std::optional<std::size_t> label;  ///< A file without a header may lack this one.
    char separator = ',';  ///< For a synthetic table: that of the file, if it is a usual one.
  };

  /// With a `layout`, rows have its columns in its order.
  Table(fs::path path, const DataSpec& spec, const Monitor& monitor,
        const Layout* layout = nullptr);

  /// Visits each row, and refuses a file that has grown since the first pass. An InputError from
  /// `visit` gets the file's name and the line. A large file is parsed once, and its rows are kept.
  void for_each(const Monitor& monitor, const std::function<void(const Row&)>& visit);

  /// Adds a column of missing cells for each of these JSON Lines keys that the file lacks.
  void add_keys(const std::vector<std::string>& keys);

  const Layout& layout() const { return layout_; }
  std::string where(const Row& row) const { return source_->where(row.place); }
  /// The columns before it are the unnamed row numbers that pandas and R write, or empty.
  std::size_t first_data_column() const { return first_data_column_; }
  /// Whether its first row is taken for a header with no setting to say so.
  bool has_guessed_header() const { return has_guessed_header_; }
  /// Whether that was guessed although some of the row's cells look like those below them.
  bool has_doubtful_header() const { return has_guessed_header_ && is_header_doubtful_; }
  bool is_folder() const { return source_->is_folder; }
  const std::string& person_question() const { return source_->person_question; }

  /// After the first pass: what must be asked before the numbers can be trusted, if anything.
  std::optional<Remark> question() const;

  /// Adds a remark to `summary` for each guess that was made in reading the file.
  void remark(DataSummary& summary) const;

 private:
  struct Slot;

  TableHeader choose_header(const TextRows& sample, const std::vector<std::int64_t>& places,
                            const DataSpec& spec, const Layout* other);
  void name_columns(const TextRows& sample, const TableHeader& top);
  void check_rows(Slot& slot);
  void match(const Layout& other, const std::string& repeated_names);
  void parse(Slot& slot) const;
  using Visit = std::function<void(const Row&)>;
  void parse_rows(const Monitor& monitor, bool is_first_pass, const Visit& visit);
  void keep_rows(const Monitor& monitor, const Visit& visit);
  void visit_kept_rows(const Monitor& monitor, const Visit& visit);

  fs::path path_;
  RecordOrigin origin_;
  std::optional<ParsedRecords> kept_;
  std::unique_ptr<RowSource> source_;
  DecimalMarks marks_;
  std::optional<DecimalCheck> decimal_check_;
  std::size_t doubtful_numbers_ = 0;
  bool leaves_out_damaged_;
  std::vector<std::int64_t> damaged_;  ///< The places of the rows that were left out.
  std::size_t rows_above_ = 0;
  std::vector<std::int64_t> footnotes_;  ///< The places of the one-cell rows since the last record.
  std::vector<std::string> notices_;
  std::size_t first_data_column_ = 0;
  LargeVector<std::uint64_t> hashes_;  ///< Of each row, from the first pass, unless rows are kept.
  std::size_t rows_ = 0;
  bool is_unread_ = true;
  bool has_guessed_header_ = false;
  bool is_header_doubtful_ = false;
  Layout layout_;
  /// For each column of a Row, its index in the file, or the file's width if the file lacks it.
  std::vector<std::size_t> order_;
};

}  // namespace noisefloor
