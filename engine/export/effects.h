#pragma once

#include "engine/export/publication.h"

namespace noisefloor {

/// What one column adds to an additive model's output, beside what it adds on average. For classes
/// that is in log-odds, and for regression in the label's units.
struct ColumnEffect {
  std::string name;
  /// The standard deviation of what it adds, over the units.
  double importance = 0;
  bool is_date = false;
  std::vector<double> values;           ///< For a number, or a date in days: where the curve bends.
  std::vector<std::string> categories;  ///< For a category, in place of `values`.
  /// A height at each value or category. There is one curve, or with over two classes one for each.
  /// A text has none.
  std::vector<std::vector<double>> curves;
};

/// The most important first; none unless the model is additive. They are read from the weights and
/// the encoding, and so cost no privacy.
std::vector<ColumnEffect> column_effects(const Publication& publication);

/// The unit of an effect, such as `log-odds of "yes"`.
std::string effect_unit(const Prepared& data);

inline constexpr double year_days = 365.2425;

/// Days since 1970 as a year with a fraction, for an axis.
inline double year_of(double days) { return 1970 + days / year_days; }

}  // namespace noisefloor
