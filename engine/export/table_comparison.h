#pragma once

#include "engine/store/workspace.h"

namespace noisefloor {

/// A synthesizer's rows beside the real ones, in the model's bins. A person's rows count as one
/// together. It is exact, and so for the owner alone.
struct TableComparison {
  struct Column {
    std::string name;
    std::vector<std::string> bins;
    std::vector<double> real;  ///< The share of each bin.
    std::vector<double> synthetic;
    /// The share of the rows that would have to change bins for the two to agree (total variation).
    double distance = 0;
  };

  std::vector<Column> columns;
  /// Cramér's V of each pair among the first columns: 0 for independent ones, and at most 1.
  std::vector<std::vector<double>> real_associations;
  std::vector<std::vector<double>> synthetic_associations;
  double column_distance = 0;  ///< The mean over the columns.
  double pair_distance = NAN;  ///< The same for the pairs' joint bins.
};

inline constexpr std::size_t most_paired_columns = 40;

/// Reads the data of a synthesis run that has ended. The ledger notes that exact figures were seen.
TableComparison compare_with_real(const Workspace& workspace, const StoredRun& run,
                                  const Monitor& monitor = unmonitored);

}  // namespace noisefloor
