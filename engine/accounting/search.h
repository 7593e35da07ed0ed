#pragma once

#include <functional>
#include <optional>

namespace noisefloor {

/// A search for the setting that spends the most of a limit without passing it.
struct Search {
  double cheapest = 0;   ///< The end of the range at which the cost is least; positive.
  double costliest = 0;  ///< The other end, which may be the smaller number; positive.
  double guess = 0;
  double limit = 0;
  bool whole = false;    ///< Whether only whole numbers are tried.
  double tolerance = 0;  ///< Stop at a cost within this share of the limit.
  double slope = 1;      ///< A guess of |d log cost / d log setting|, for the first move.
};

/// A setting whose cost was evaluated and found within the limit, or nothing if even the cheapest
/// is not. Costs here are close to power laws, so it uses the secant method on log-log axes, inside
/// a bracket.
std::optional<double> search_within(const Search& search,
                                    const std::function<double(double)>& cost);

}  // namespace noisefloor
