#pragma once

#include <memory>

#include "engine/base/cell_style.h"
#include "engine/spec/schema.h"

// How a table's cells fall into bins, for a model that makes synthetic rows.
namespace noisefloor {

inline constexpr std::size_t max_binned_columns = 1000;
inline constexpr std::int64_t max_bins = 10'000;

/// A column's bins: one for each value, then one for each range, and last one for any other cell.
struct BinnedColumn {
  std::string name;
  Column::Kind kind = Column::Kind::ignore;
  /// Cells as the file spells them. The first is empty, and takes the missing cells that are not
  /// listed. A column that is left out has none.
  std::vector<std::string> values;
  /// Range i is from edge i up to edge i + 1, in steps. The outer ranges take what lies beyond.
  std::vector<double> edges;
  std::vector<double> centres;  ///< Where in each range the mean of its values lies, from 0 to 1.
  std::vector<double> shares;   ///< Of the units in each bin. A bin with 0 is never drawn.
  double step = 1;              ///< Every number is a multiple of it. A date's is in days.
  CellStyle style;
  DateOrder order = DateOrder::unknown;
  std::optional<int> last_year;  ///< See Date::days.

  bool is_kept() const { return !values.empty(); }
  std::size_t ranges() const { return edges.empty() ? 0 : edges.size() - 1; }
  std::size_t other_bin() const { return values.size() + ranges(); }

  /// The cell's number or date as a whole number of steps, if it is of the column's kind.
  std::optional<double> in_steps(const Cell& cell) const;
  std::string written(double steps) const;
  /// Such as "Private", "17 to 24" or "(missing)".
  std::string bin_name(std::size_t bin) const;
};

struct BinnedTable {
  std::vector<BinnedColumn> columns;
  std::size_t last = 0;  ///< The column that is drawn last, and so may depend on all others.
  bool has_header = true;
  char separator = ',';

  /// The columns that are kept, in the order in which the model draws them.
  std::vector<std::size_t> drawing_order() const;
};

/// The encoding of data for synthesis, as model.json has it.
Json bins_to_json(const BinnedTable& table);
/// Refuses an encoding that is not complete.
BinnedTable bins_from_json(const Json& encoding);

/// The shares of each kept column's bins, in drawing order; null for any other task's encoding.
std::shared_ptr<const std::vector<std::vector<double>>> bin_shares_in(const Json& encoding);

}  // namespace noisefloor
