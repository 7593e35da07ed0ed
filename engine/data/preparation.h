#pragma once

#include "engine/data/data_spec.h"
#include "engine/privacy/queries.h"

// The noisy preparation: the count, the classes, and each column's kind, scale and categories.
// docs/guarantee.md has the method and its proof.
namespace noisefloor {

struct PreparationSettings {
  /// The run's whole budget. A run that gives σ and no ε prepares as one of unbudgeted_epsilon.
  double epsilon = 0;
  std::optional<double> delta;
  Accountant accountant = Accountant::prv;
  /// What the data's ledger allows the thresholds.
  double most_threshold_delta = 1;
  /// The outputs of a model that is given as layers, or 0. They declare an array's classes.
  std::int64_t own_outputs = 0;
};

inline constexpr double unbudgeted_epsilon = 2;

/// One row of each unit, and how to learn from those what a model needs to know.
class Census {
 public:
  Census() = default;
  virtual ~Census() = default;
  Census(const Census&) = delete;
  Census& operator=(const Census&) = delete;

  /// Whether the settings leave anything to ask. It does not look at the rows.
  virtual bool has_questions(const PreparationSettings& settings) const = 0;

  /// Sets the kind, the input, the classes, the groups, the columns and the encoding of `prepared`
  /// from the answers. Refuses data that is too small to give them.
  virtual void describe(Queries& queries, const PreparationSettings& settings,
                        DataSummary& prepared) const = 0;
};

/// 1e-5, or the next power of ten below 1/records.
double default_delta(std::int64_t records);

/// The most that prepare can spend, whatever count it draws.
Overhead greatest_overhead(const DataSummary& exact, const PreparationSettings& settings);

/// The data as a run with noise may know it. Public data stays as it is. The result's remarks tell
/// the owner what the noise has cost, and are exact.
DataSummary prepare(const DataSummary& exact, const PreparationSettings& settings, const Key& key);

/// The same for a run without noise, which claims no ε.
DataSummary prepare_exactly(const DataSummary& exact);

/// How the budget divides, in a sentence; nothing for public data.
std::string describe_division(const Overhead& overhead, double epsilon, double delta);

}  // namespace noisefloor
