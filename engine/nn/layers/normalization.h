#pragma once

#include <cstdint>

namespace noisefloor {

/// The groups of a GroupNorm that stands in for a BatchNorm: the most, up to 32, that divide the
/// channels and leave each group four values or more.
std::int64_t suggested_groups(std::int64_t channels, std::int64_t positions);

}  // namespace noisefloor
