#pragma once

#include "engine/privacy/statistics/queries.h"

namespace noisefloor {

struct Scale {
  double mean = 0;
  double deviation = 1;
};

/// Estimates the mean and deviation of unbounded numbers, for `share` of the budget. Each unit
/// gives at most one of `values`, and `count` is a noisy count of the values. Gives nothing if too
/// few of them differ from zero.
std::optional<Scale> noisy_scale(std::span<const double> values, double count, Queries& queries,
                                 double share);

}  // namespace noisefloor
