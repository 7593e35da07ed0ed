#pragma once

#include "engine/data/records/column_contributions.h"
#include "engine/data/table/table.h"

namespace noisefloor {

/// One row of each unit with its cells as they are spelt, from which noisy queries find the bins
/// for synthesis.
class CellContributions final : public Contributions {
 public:
  /// `given` has an entry for each column, with what the settings and the header say of it.
  CellContributions(DataSpec spec, Table::Layout layout, std::vector<Column> given,
                    std::optional<std::size_t> label);

  void add(const Table::Row& row);

  /// Equal cells, and how many units have one. The text of a long cell is empty.
  struct Tally {
    Cell cell;
    ColumnContributions::Type type;
    double count = 0;
  };
  std::vector<Tally> tallies(std::size_t column) const;

  DataSpec spec;
  Table::Layout layout;
  std::vector<Column> given;
  std::optional<std::size_t> label;  ///< If the settings or the header name it.
  std::vector<double> key_weights;   ///< See add_key_weights.

 private:
  std::vector<LargeVector<char>> packed_;
};

}  // namespace noisefloor
