#pragma once

#include <map>

#include "engine/data/readers/row_source.h"

// What the readers of .xlsx, .xls and .ods share.
namespace noisefloor {

inline constexpr std::size_t max_sheet_columns = 16'384;

/// What a cell's format in Excel says of its number.
struct NumberFormat {
  bool is_date = false;
  std::size_t digits = 0;  ///< For a format such as 00000, which shows leading zeros.

  static NumberFormat built_in(std::size_t id);
  static NumberFormat from_code(std::string_view code);
};

/// Makes rows of a sheet's cells, which come with gaps between them.
class SheetSource : public RowSource {
 public:
  void rewind() final;
  bool next(RowBatch& batch) final;
  std::string where(std::int64_t place) const final { return fmt::format("row {}", place); }

  /// Sets `width` from the first rows. Call it once, after the constructor.
  void measure();

 protected:
  virtual void restart() = 0;
  /// Reads a little, and calls the functions below. False at the end.
  virtual bool read_some() = 0;

  void put_text(std::size_t column, std::string_view text);
  void put_number(std::size_t column, double number, NumberFormat format = {},
                  bool counts_from_1904 = false);
  /// Ends `copies` equal rows, of which the first is `row`, counted from 1.
  void end_row(std::int64_t row, std::int64_t copies = 1);
  void note_merged(const std::string& place);

 private:
  std::pair<std::string, double>& cell_at(std::size_t column);

  RowBatch* batch_ = nullptr;
  std::map<std::size_t, std::pair<std::string, double>> cells_;  ///< A text, or else a number.
  std::int64_t filled_ = 0;
  std::int64_t all_cells_ = 0;
  std::int64_t all_bytes_ = 0;
  bool has_merged_cells_ = false;
};

}  // namespace noisefloor
