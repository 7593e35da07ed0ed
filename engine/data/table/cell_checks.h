#pragma once

#include "engine/data/table/row_encoder.h"

namespace noisefloor {

/// Watches the rows of training data for what would be misread without a word.
class CellChecks {
 public:
  /// Keeps a reference to `encoder`. In public data, a word in a column of numbers is an error.
  CellChecks(const RowEncoder& encoder, bool is_public)
      : encoder_(encoder), is_public_(is_public), currencies_(encoder.columns().size()) {}

  /// `where` gives the row's place in words.
  void add(const Table::Row& row, bool is_in_test_file, const std::function<std::string()>& where);

  /// Adds its remarks to `summary`, and its question if there is none yet.
  void report(DataSummary& summary) const;

 private:
  void check_quantity(std::size_t place, const Cell& cell,
                      const std::function<std::string()>& where);

  const RowEncoder& encoder_;
  bool is_public_;
  int this_year_ = current_year();
  std::int64_t unreadable_ = 0;
  std::string first_unreadable_;
  std::vector<std::uint8_t> currencies_;  ///< The first of each column.
  std::string other_currency_;
  std::string future_date_;
  std::int64_t totals_ = 0;  ///< The rows that start with a word such as "Total".
  std::string last_row_;     ///< Its place, if it is one of those.
};

}  // namespace noisefloor
