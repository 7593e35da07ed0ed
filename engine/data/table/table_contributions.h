#pragma once

#include "engine/data/records/column_contributions.h"
#include "engine/data/table/row_encoder.h"

namespace noisefloor {

/// One row of each unit of a table or a folder of texts, kept for the noisy preparation.
struct TableContributions final : Contributions {
  /// One unit contributes to at most this many keys of JSON Lines.
  static constexpr int most_keys = 1000;

  /// `given` has an entry for each column, with what the settings and the header say of it.
  TableContributions(DataSpec spec, Table::Layout layout, const std::vector<Column>& given,
                     Tokenizer tokenizer, std::size_t rows);

  void add(const Table::Row& row);

  /// Whether the settings name column `i`, which makes a key of JSON Lines public.
  bool is_named(std::size_t i) const {
    return i == label || i == group || columns[i].given.is_named;
  }

  DataSpec spec;
  Table::Layout layout;
  Tokenizer tokenizer;
  std::vector<ColumnContributions> columns;
  std::optional<std::size_t> label;  ///< If the settings name it.
  std::optional<std::size_t> group;
  double units = 0;
  std::vector<double> key_weights;  ///< For JSON Lines. See add_key_weights.
};

/// For JSON Lines: adds a vector of L2 norm 1, spread evenly over the keys that the row has.
void add_key_weights(const Table::Row& row, std::vector<double>& weights);

}  // namespace noisefloor
