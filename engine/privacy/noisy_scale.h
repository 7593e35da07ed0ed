#pragma once

#include <optional>
#include <span>

#include "engine/privacy/queries.h"

namespace noisefloor {

struct Scale {
  double mean = 0;
  double deviation = 1;
};

/// Where numbers of any size lie and how far they spread, for `share` of the budget. Each unit
/// gives at most one of `values`, and `count` is a noisy count of them. Gives nothing if too few
/// are other than zero to tell.
std::optional<Scale> noisy_scale(std::span<const double> values, double count, Queries& queries,
                                 double share);

}  // namespace noisefloor
