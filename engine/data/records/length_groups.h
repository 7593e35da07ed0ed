#pragma once

#include "engine/data/records/dataset.h"

// Texts of similar length go through a model together, so that little work goes to padding. No
// layer reads padding, so the other texts in a group affect only the rounding of a result.
namespace noisefloor {

/// Records::lengths for these rows of tokens.
Tensor lengths_of(const Tensor& tokens);

struct LengthGroup {
  Tensor places;  ///< In the list of records that was grouped, on that list's device.
  std::int64_t length;
};

/// Groups the records with these `numbers`, longest first. A group has at most as many tokens as
/// `chunk_size` texts of full length. If `numbers` is on a GPU, this waits for the GPU.
std::vector<LengthGroup> length_groups(const Records& records, const Tensor& numbers,
                                       std::int64_t chunk_size);

}  // namespace noisefloor
