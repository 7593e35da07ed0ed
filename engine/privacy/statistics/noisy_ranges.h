#pragma once

#include "engine/privacy/statistics/queries.h"

namespace noisefloor {

/// A whole number, and how many units have it.
using CountedValues = std::vector<std::pair<double, double>>;

struct Ranges {
  std::vector<double> edges;   ///< Whole numbers. A range has its lower edge and not its upper one.
  std::vector<double> counts;  ///< With noise.
  std::vector<double> centres;  ///< Where in each range the mean of its values lies, from 0 to 1.
};

/// Ranges that hold about equally many units, and no more of them than the noise allows. They are
/// found with no bounds, by a histogram over the powers of two whose full cells are split again and
/// again. There are none if the noise hides where the values lie.
Ranges noisy_ranges(CountedValues values, std::optional<double> least, std::optional<double> most,
                    Queries& queries, double share);

/// The finest step that many numbers need, which is 1 or 5 times a power of ten: 0.01 for prices,
/// and 5 for amounts such as 15 and 120. `count` is a noisy count of them.
std::optional<double> noisy_step(const CountedValues& numbers, double count, Queries& queries,
                                 double share);

}  // namespace noisefloor
