#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "engine/data/data_spec.h"

// The hash that splits the units, and the identity of the data that it gives.
namespace noisefloor {

/// SipHash-2-4 under the all-zero key. Changing it would change every user's split.
std::uint64_t record_hash(std::string_view bytes);

inline bool is_held_out(std::uint64_t hash) { return hash % 5 == 0; }

/// The hashes of the training file's records, and of the test file's.
using SplitHashes = std::array<std::vector<std::uint64_t>, 2>;

/// Sets the summary's identity, and says what is held out and whether the two files overlap.
void describe_split(SplitHashes hashes, bool keeps_file_whole, DataSummary& summary);

}  // namespace noisefloor
