#pragma once

#include <array>
#include <bit>
#include <cstring>
#include <string_view>

#include "engine/base/error.h"

namespace noisefloor {

/// Reads little-endian values from the front of some bytes, and refuses to read past their end.
struct BinaryCursor {
  std::string_view rest;

  std::string_view take(std::size_t count) {
    if (count > rest.size()) refuse("it is damaged or cut short");
    const std::string_view taken = rest.substr(0, count);
    rest.remove_prefix(count);
    return taken;
  }

  template <typename Value>
  Value read() {
    std::array<char, sizeof(Value)> bytes{};
    std::memcpy(bytes.data(), &take(bytes.size()).front(), bytes.size());
    return std::bit_cast<Value>(bytes);
  }

  BinaryCursor from(std::size_t offset) const {
    BinaryCursor later = *this;
    later.take(offset);
    return later;
  }
};

}  // namespace noisefloor
