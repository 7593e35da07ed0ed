#pragma once

#include <cstdint>
#include <filesystem>

#include "engine/base/error.h"
#include "engine/base/monitor.h"

namespace noisefloor {

namespace fs = std::filesystem;

/// The most that a file may hold, after decompression, if all of it is read into memory.
inline constexpr std::int64_t max_file_bytes = std::int64_t{8} << 30;
/// The same for an array or a table, which need not fit in memory.
inline constexpr std::int64_t max_data_bytes = std::int64_t{1} << 40;

/// Runs `read`, and puts the file's name before any InputError from it.
template <typename Read>
auto in_file(const fs::path& path, const Read& read) {
  try {
    return read();
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", path.string(), error.what()), error.key());
  }
}

/// Refuses what is missing or is not a plain file. Like the functions below, it leaves naming the
/// file to in_file.
void check_is_file(const fs::path& path);

/// Makes `folder` and refuses one that cannot be written, before any time is spent on work.
void check_writable(const fs::path& folder);

/// A file's content, decompressed if it is gzipped.
std::string read_file(const fs::path& path, std::int64_t limit = max_file_bytes,
                      const Monitor& monitor = unmonitored);
std::string read_start(const fs::path& path, std::int64_t bytes);

/// Replaces `path` atomically, so that a failure leaves the old file whole, and makes its folder if
/// need be. The new file gets the old one's permissions. If the caller will move the file
/// afterwards, `destination` names the file that it will replace.
void write_file(const fs::path& path, std::string_view content, const fs::path& destination = {});

/// The value of the variable, or empty if it is not set.
std::string environment_variable(const char* name);

/// Noisefloor's folder under the one that `variable` names, or else under `usual` in the user's
/// home.
fs::path user_folder(const char* variable, const fs::path& usual);

/// The folder that holds the engine's library.
fs::path library_folder();

/// The installed folder that holds the built-in data and the examples.
fs::path resource_folder();

/// In a package that bundles its own libraries, sets the environment variables that tell them where
/// their files are. Call it before any thread starts. A variable that the user has set is kept.
void use_bundled_files();

}  // namespace noisefloor
