#pragma once

#include "engine/spec/builtin_data.h"

// Finds a built-in data set on this machine, or fetches it.
namespace noisefloor {

/// $NOISEFLOOR_DATA_CACHE, or noisefloor/data in the user's cache folder.
fs::path data_cache();

/// The data set's file or folder on this machine, or an empty path. It looks in the cache and where
/// other programs keep downloads, and accepts only a copy whose checksums are right.
fs::path find_copy(const BuiltinData& data, const Monitor& monitor = unmonitored);

/// Fetches what the machine lacks into the cache, from the set's makers or from the folder of its
/// name under $NOISEFLOOR_DATA_MIRROR. Returns what find_copy then would. A file that fails its
/// checksum, or is cancelled, leaves nothing behind.
fs::path download(const BuiltinData& data, const Monitor& monitor = unmonitored);

/// The InputError key for a data set that has to be downloaded first.
inline constexpr const char* needs_download_key = "data.download";

}  // namespace noisefloor
