#pragma once

#include "engine/data/records/column_contributions.h"
#include "engine/privacy/statistics/noisy_ramps.h"
#include "engine/privacy/statistics/noisy_scale.h"

namespace noisefloor {

/// A noisy count of each type of cell in a column.
struct TypeCounts {
  using Type = ColumnContributions::Type;
  using enum ColumnContributions::Type;

  std::vector<double> counts = std::vector<double>(type_count);
  double noise = 0;  ///< The standard deviation of the noise on each count.
  double units = 0;  ///< A noisy count of the units.

  /// The commonest type other than `missing`.
  Type top() const;
  bool is_significant(Type type) const { return counts[type] > 3 * noise; }
  double present() const;
  Column::Kind kind() const;
  DateOrder date_order() const;
};

/// The mean and spread of the column's numbers, or, with `dates`, of its dates read in that order.
std::optional<Scale> column_scale(const ColumnContributions& column, std::optional<DateOrder> dates,
                                  double count, Queries& queries, double share);

/// The ramps of a number or a date that is encoded as `column` says.
Ramps column_ramps(const ColumnContributions& cells, const Column& column, double count,
                   Queries& queries, double share);

/// How many units have each of these values, which must be public or released already.
std::vector<double> noisy_counts(const ColumnContributions& column,
                                 const std::vector<std::string>& names, Queries& queries,
                                 double share);

enum class Naming { canonical, as_classes, as_groups };

/// The values that enough units have. Classes and groups keep their spelling.
Queries::Selection common_values(const ColumnContributions& column, Naming naming, Queries& queries,
                                 double share, double delta_share);

/// The sorted classes of a label. If `count` (of its cells) is given, the label may be a quantity,
/// and the result is empty unless a few classes cover most cells. Otherwise it refuses fewer than
/// two classes.
std::vector<std::string> common_classes(const ColumnContributions& column,
                                        std::optional<double> count, double epsilon,
                                        Queries& queries, double share);

/// How the δ for thresholded queries is divided among them.
inline constexpr double classes_delta = 0.4;
inline constexpr double categories_delta = 0.4;
inline constexpr double other_names_delta = 0.1;

}  // namespace noisefloor
