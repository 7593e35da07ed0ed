#pragma once

#include <cmath>

#include "engine/base/json.h"

namespace noisefloor {

/// New values from a step on, set by the user during a run or planned in training.changes. A
/// schedule multiplies them. NaN leaves a setting as it is.
struct Change {
  std::int64_t step = 0;  ///< From 1.
  double noise_multiplier = NAN;
  double max_grad_norm = NAN;
  double learning_rate = NAN;
};

/// Null is no changes. Refuses a value out of its range, and steps out of order.
std::vector<Change> read_changes(const Json& changes);
Json changes_to_json(const std::vector<Change>& changes);

/// "from step 10, σ 2 and C 0.5; from step 20, …", for the first `most` of them.
std::string describe_changes(const std::vector<Change>& changes, std::size_t most);

}  // namespace noisefloor
