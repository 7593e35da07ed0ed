#pragma once

#include "engine/privacy/statistics/queries.h"
#include "engine/spec/ramps.h"

namespace noisefloor {

/// The units, over the noise on a count, below which a histogram says less of a column than its
/// mean and deviation do.
inline constexpr double least_signal_for_ramps = 25;

/// Ramps between the noisy quantiles of `values`, for `share` of the budget. The values are
/// standardised, each unit gives one, and `count` is a noisy count of them.
Ramps noisy_ramps(std::span<const double> values, double count, Queries& queries, double share);

}  // namespace noisefloor
