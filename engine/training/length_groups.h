#pragma once

#include <vector>

#include "engine/data/dataset.h"

// Texts of about one length go through a model together, so that little work goes to padding. No
// position of padding is read, so a text's company changes nothing of its result but the rounding.
namespace noisefloor {

/// Records::lengths for these rows of tokens.
Tensor lengths_of(const Tensor& tokens);

struct LengthGroup {
  Tensor places;  ///< In the list of records that was grouped, on that list's device.
  std::int64_t length;
};

/// The longest first. A group has as many tokens at most as `chunk_size` texts of full length. It
/// waits for a GPU that holds `numbers`.
std::vector<LengthGroup> length_groups(const Records& records, const Tensor& numbers,
                                       std::int64_t chunk_size);

}  // namespace noisefloor
