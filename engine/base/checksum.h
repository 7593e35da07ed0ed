#pragma once

#include "engine/base/files.h"

namespace noisefloor {

/// The hash, in hexadecimal.
std::string sha256(std::string_view bytes);

/// The hash of a file as it is stored or, with `unpacked`, of its gunzipped content.
std::string file_sha256(const fs::path& path, bool unpacked = false,
                        const Monitor& monitor = unmonitored);

/// The name that git gives a file of these bytes: a SHA-1.
std::string git_blob_name(std::string_view bytes);

}  // namespace noisefloor
