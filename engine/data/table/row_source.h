#pragma once

#include <deque>
#include <memory>
#include <span>

#include "engine/spec/data_spec.h"

namespace noisefloor {

inline constexpr std::size_t max_columns = 100'000;

/// Some rows of trimmed cells, with the text that they point into.
struct RowBatch {
  struct Row {
    std::size_t begin;
    std::size_t end;
    std::int64_t place;  ///< What RowSource::where takes.
  };

  std::string text;
  std::deque<std::string> other_text;
  std::vector<std::string_view> cells;
  std::vector<Row> rows;

  std::span<const std::string_view> operator[](const Row& row) const {
    return std::span(cells).subspan(row.begin, row.end - row.begin);
  }
  /// Where the row that is being added starts.
  std::size_t row_start() const { return rows.empty() ? 0 : rows.back().end; }

  std::string_view keep(std::string cell) { return other_text.emplace_back(std::move(cell)); }

  /// Makes a row of the cells since the last one, unless they are all empty.
  void end_row(std::int64_t place) {
    const std::size_t begin = row_start();
    for (std::size_t i = begin; i < cells.size(); ++i) {
      if (!cells[i].empty()) return rows.push_back({begin, cells.size(), place});
    }
    cells.resize(begin);
  }

  void clear() {
    text.clear();
    other_text.clear();
    cells.clear();
    rows.clear();
  }
};

/// The rows of a file in one of the formats for tables. It holds one batch in memory at a time.
class RowSource {
 public:
  virtual ~RowSource() = default;

  virtual void rewind() = 0;
  /// Fills an empty batch, perhaps with no rows. False at the end.
  virtual bool next(RowBatch& batch) = 0;
  virtual double fraction() const = 0;
  virtual std::string where(std::int64_t place) const { return fmt::format("line {}", place); }

  std::size_t width = 0;
  /// The columns' names, where the format has them apart from the rows.
  std::vector<std::string> names;
  bool is_keyed = false;  ///< Whether `names` are collected from the records, as in JSON Lines.
  /// Between the cells of delimited text. Any other format writes its numbers with a point.
  char separator = 0;
  /// Something that the user should know about how the rows so far were read.
  std::string notice;
  bool is_folder = false;
  bool is_sheet = false;        ///< Whether its width is only that of its widest row.
  std::string person_question;  ///< See DataSummary.
};

/// CSV and TSV. The separator and the quotation mark are found from the first rows. With
/// `only_column`, a file with neither tabs nor that name in its first line is read as one cell on
/// each line.
std::unique_ptr<RowSource> open_csv(const fs::path& path, const std::string& encoding,
                                    const std::optional<std::string>& only_column);

/// A sheet of an .xlsx workbook, by name or by number from 1; by default the first that is shown.
std::unique_ptr<RowSource> open_workbook(const fs::path& path, const std::string& sheet,
                                         const Monitor& monitor);

/// An object on each line. Its keys are the columns, with nested ones joined by full stops.
std::unique_ptr<RowSource> open_json_lines(const fs::path& path, const std::string& encoding);

/// A folder for each class with a file for each record, or a file for each class with a line for
/// each record. With `needs_no_labels`, files in no class's folder are records. data.person
/// adds a column of its name.
std::unique_ptr<RowSource> open_text_folder(const fs::path& folder, bool needs_no_labels,
                                            const DataSpec& spec, const Monitor& monitor);

}  // namespace noisefloor
