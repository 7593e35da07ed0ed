#pragma once

#include "engine/classroom/performer.h"

namespace noisefloor::classroom {

/// A figure of a scene's result, which a lesson can quote and check.
struct Measure {
  std::string name;
  double value = NAN;
  std::string text;  ///< Rounded to the side that keeps it true, if it is a bound.
};

using Measures = std::vector<Measure>;

Measures measure(const Showing& showing);

std::vector<std::string> measure_names(View view);

/// One with no value, and a dash for its text, if there is none of that name.
Measure find_measure(const Measures& measures, std::string_view name);

/// An object of their values. A count is a whole number, and what is not finite is null.
Json as_json(const Measures& measures);

/// From a Membership's measures.
std::string membership_in_words(const Measures& measures);

}  // namespace noisefloor::classroom
