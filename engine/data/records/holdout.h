#pragma once

#include "engine/spec/data_summary.h"

// Record hashes decide which units are held out, and make up the data's fingerprint.
namespace noisefloor {

/// SipHash-2-4 under the all-zero key. Changing it would change every user's split.
std::uint64_t record_hash(std::string_view bytes);

inline bool is_held_out(std::uint64_t hash) { return hash % 5 == 0; }

/// The hashes of the training file's records, and of the test file's.
using SplitHashes = std::array<std::vector<std::uint64_t>, 2>;

/// Sets the summary's identity, and adds remarks on what is held out and on overlapping files.
void describe_split(SplitHashes hashes, bool keeps_file_whole, DataSummary& summary);

}  // namespace noisefloor
