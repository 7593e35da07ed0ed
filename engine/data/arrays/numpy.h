#pragma once

#include "engine/base/json.h"
#include "engine/data/arrays/raw_array.h"

namespace noisefloor {

/// One array in NumPy's .npy format, versions 1 to 3, in either order and endianness. Numbers come
/// as `x`, and strings as `words`.
RawRecords read_npy(ByteStream& stream, const Monitor& monitor = unmonitored);

/// An .npz archive, a folder of .npy files, or one of those with its labels in a file beside it.
/// The arrays are found by their usual names. `person` is DataSpec's.
RawSplits read_numpy_splits(const fs::path& path, bool needs_labels, const Json& person,
                            const Monitor& monitor);

}  // namespace noisefloor
