#pragma once

#include "engine/data/table/row_encoder.h"

namespace noisefloor {

/// Watches the rows of training data for what would be misread without a word.
class CellChecks {
 public:
  /// In public data, a word in a column of numbers is an error. Texts have no row of totals.
  CellChecks(std::vector<Column> columns, bool is_public, bool are_texts = false);

  /// `where` gives the row's place in words.
  void add(const Table::Row& row, bool is_in_test_file, const std::function<std::string()>& where);

  /// Adds its remarks to `summary`, and its question if there is none yet.
  void report(DataSummary& summary) const;

 private:
  void check_quantity(std::size_t place, const Cell& cell,
                      const std::function<std::string()>& where);

  std::vector<Column> columns_;
  std::vector<std::size_t> quantities_;
  bool is_public_;
  bool are_texts_;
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
