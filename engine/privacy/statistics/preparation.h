#pragma once

#include "engine/privacy/statistics/queries.h"
#include "engine/spec/data_summary.h"

// The noisy preparation: the count, the classes, and each column's kind, scale and categories.
// docs/guarantee.md has the method and its proof.
namespace noisefloor {

struct ArrayContributions;
class CellContributions;
struct TableContributions;

struct PreparationSettings {
  /// The run's whole budget. A run that gives σ and no ε prepares as one of unbudgeted_epsilon.
  double epsilon = 0;
  std::optional<double> delta;
  double delta_share = 1;  ///< Of `delta`, or of its default.
  Accountant accountant = Accountant::prv;
  /// The most δ that the data's ledger allows for the thresholded queries.
  double most_threshold_delta = 1;
  /// The outputs of a model that is given as layers or as a file, or 0. They declare an array's
  /// classes.
  std::int64_t model_outputs = 0;
  bool fits_ramps = false;        ///< Whether a table's model starts with ramps.
  bool balances_classes = false;  ///< Whether the classes' shares are needed, whatever is declared.
};

inline constexpr double unbudgeted_epsilon = 2;

/// Sets the kind, the input, the classes, the groups, the columns and the encoding of `prepared`
/// from noisy answers about the units. Refuses data that is too small to give them.
void query_contributions(const Contributions& units, Queries& queries,
                         const PreparationSettings& settings, DataSummary& prepared);

/// query_contributions for a table, and for arrays or pictures. `epsilon` is for error messages.
void prepare_table(const TableContributions& table, Queries& queries,
                   const PreparationSettings& settings, DataSummary& prepared);
void prepare_arrays(const ArrayContributions& arrays, Queries& queries,
                    const PreparationSettings& settings, DataSummary& prepared);

/// The same for synthesis, which finds each column's bins. It reads the noisy count in `prepared`.
void prepare_bins(const CellContributions& table, Queries& queries, DataSummary& prepared);

/// Whether the settings leave anything for noisy queries to find. It does not look at the records.
bool needs_queries(const TableContributions& table, const PreparationSettings& settings);
bool needs_queries(const ArrayContributions& arrays, const PreparationSettings& settings);

/// 1e-5, or the next power of ten below 1/records.
double default_delta(std::int64_t records);

/// The most that prepare can spend, whatever count it draws.
Overhead greatest_overhead(const DataSummary& exact, const PreparationSettings& settings);

/// The summary that a private run may use, found through noisy queries. Public data is unchanged.
/// The result's remarks tell the owner what was lost to the noise, and are exact.
DataSummary prepare(const DataSummary& exact, const PreparationSettings& settings, const Key& key);

/// The same for a run without noise, which claims no ε.
DataSummary prepare_exactly(const DataSummary& exact, const PreparationSettings& settings);

/// A sentence on how the budget is divided; empty for public data.
std::string describe_budget_split(const Overhead& overhead, double epsilon, double delta);

}  // namespace noisefloor
