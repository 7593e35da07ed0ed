#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <fmt/ranges.h>

#include "engine/base/error.h"

namespace noisefloor {

using Shape = std::vector<std::int64_t>;

/// The number of elements. Refuses a shape that no machine holds, before it can overflow.
inline std::int64_t element_count(std::span<const std::int64_t> shape) {
  constexpr std::int64_t most = std::int64_t{1} << 40;
  std::int64_t count = 1;
  for (const std::int64_t size : shape) {
    if (size < 0 || size > most || (size > 0 && count > most / size)) {
      refuse("a shape of {} is past the limit of 2^40 values", fmt::join(shape, "×"));
    }
    count *= size;
  }
  return count;
}

inline std::string format_shape(std::span<const std::int64_t> shape) {
  return shape.empty() ? "1" : fmt::format("{}", fmt::join(shape, "×"));
}

}  // namespace noisefloor
