#pragma once

#include "engine/data/records/dataset.h"

// Texts of similar length go through a model together, so that little work goes to padding. No
// layer reads padding, so the other texts in a group affect only the rounding of a result.
namespace noisefloor {

/// Records::lengths for these rows of tokens.
Tensor lengths_of(const Tensor& tokens);

struct LengthGroup {
  Tensor places;  ///< In the list of records that was grouped.
  std::int64_t length;
};

/// Groups the records with these `numbers`, longest first. A group has at most as many tokens as
/// `chunk_size` texts of full length. The numbers and the places are on the CPU.
std::vector<LengthGroup> length_groups(const Records& records, const Tensor& numbers,
                                       std::int64_t chunk_size);

}  // namespace noisefloor
