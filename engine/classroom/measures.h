#pragma once

#include "engine/classroom/scene_result.h"

namespace noisefloor::classroom {

/// A figure of a scene's result, which a lesson can quote and check.
struct Measure {
  std::string name;
  double value = NAN;
  std::string text;  ///< For display. An upper bound is rounded up, and a lower bound down.
};

using Measures = std::vector<Measure>;

Measures measure(const SceneResult& result);

std::vector<std::string> measure_names(View view);

/// If there is none of that name, it gives a measure whose value is NaN and whose text is a dash.
Measure find_measure(const Measures& measures, std::string_view name);

/// An object of their values. A count is a whole number, and what is not finite is null.
Json as_json(const Measures& measures);

/// Two sentences on the result of a membership attack, from its measures.
std::string membership_in_words(const Measures& measures);

}  // namespace noisefloor::classroom
