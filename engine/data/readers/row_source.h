#pragma once

#include <cmath>
#include <deque>
#include <memory>
#include <span>

#include "engine/base/cell.h"
#include "engine/spec/data_spec.h"

namespace noisefloor {

inline constexpr std::size_t max_columns = 100'000;

/// How a file holds a cell.
struct StoredCell {
  enum class Type : std::uint8_t {
    written,   ///< Text that may be anything, as in a CSV file.
    number,    ///< In binary.
    string,    ///< Text in a column of strings, where a whole number is a code.
    labelled,  ///< A number, with its value label as the text.
  };

  Type type = Type::written;
  double number = 0;
};

/// Some rows of trimmed cells, with the text that they point into.
struct RowBatch {
  struct Row {
    std::size_t begin;
    std::size_t end;
    std::int64_t place;  ///< What RowSource::where takes.
  };

  std::string text;
  std::deque<std::string> other_text;
  std::vector<std::string_view> cells;  ///< Empty text is an empty cell.
  std::vector<StoredCell> stored;       ///< For each cell; those past its end are `written`.
  std::vector<Row> rows;

  std::span<const std::string_view> operator[](const Row& row) const {
    return std::span(cells).subspan(row.begin, row.end - row.begin);
  }
  /// Where the row that is being added starts.
  std::size_t row_start() const { return rows.empty() ? 0 : rows.back().end; }

  std::string_view keep(std::string cell) { return other_text.emplace_back(std::move(cell)); }

  void set(std::size_t i, std::string_view cell, StoredCell how) {
    if (stored.size() <= i) stored.resize(cells.size());
    cells[i] = cell;
    stored[i] = how;
  }
  /// NaN leaves the cell empty.
  void set_number(std::size_t i, double number) {
    if (!std::isnan(number)) set(i, "#", {StoredCell::Type::number, number});
  }
  bool is_binary(std::size_t i) const {
    return i < stored.size() && stored[i].type == StoredCell::Type::number;
  }
  std::string written(std::size_t i) const {
    return is_binary(i) ? Padding().write(stored[i].number) : std::string(cells[i]);
  }

  Cell parse(std::size_t i, DecimalMarks marks) const {
    if (is_binary(i)) return {.type = Cell::Type::number, .number = stored[i].number};
    return i < stored.size() ? parse_typed(i, marks) : parse_cell(cells[i], marks);
  }

  /// Makes a row of the cells since the last one, unless they are all empty.
  void end_row(std::int64_t place) {
    for (std::size_t i = row_start(); i < cells.size(); ++i) {
      if (!cells[i].empty()) return rows.push_back({row_start(), cells.size(), place});
    }
    drop_row();
  }
  void drop_row() {
    cells.resize(row_start());
    stored.resize(std::min(stored.size(), cells.size()));
  }

  void clear() {
    text.clear();
    other_text.clear();
    cells.clear();
    stored.clear();
    rows.clear();
  }

 private:
  Cell parse_typed(std::size_t i, DecimalMarks marks) const;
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
  /// What the user should know about how the rows so far were read.
  std::vector<std::string> notices;
  bool is_folder = false;
  bool is_sheet = false;        ///< Whether its width is only that of its widest row.
  std::string person_question;  ///< See DataSummary.

  void note(std::string notice);
};

/// The first rows of a table, as they are written.
struct RowSample {
  std::vector<std::vector<std::string>> rows;
  std::vector<std::int64_t> places;
  std::vector<std::vector<bool>> is_binary;
};

/// At least `rows` rows and `cells` cells, if there are so many.
RowSample sample_rows(RowSource& source, std::size_t rows, std::size_t cells);

/// What the reader of a file looks for.
struct Wanted {
  /// Columns that the right sheet of a workbook has.
  std::vector<std::string> names;
  /// For a model with one input: its name. The file may then hold that column alone.
  std::optional<std::string> only_column;
};

/// Opens a file or a folder in any of the formats for tables. Errors do not name it.
std::unique_ptr<RowSource> open_rows(const fs::path& path, const DataSpec& spec,
                                     const Wanted& wanted, const Monitor& monitor);

/// Refuses a damaged row for `cause`, and offers to leave it out.
[[noreturn]] void refuse_damaged_row(const std::string& cause);

}  // namespace noisefloor
