#pragma once

#include <vector>

#include "engine/base/files.h"

namespace noisefloor {

/// Plain copies of packed data, in a temporary folder that only this user can open, and that is
/// deleted with this object.
class Unpacked {
 public:
  Unpacked() = default;
  ~Unpacked();
  Unpacked(const Unpacked&) = delete;
  Unpacked& operator=(const Unpacked&) = delete;

  /// For a zip archive, a folder of its files. For a gzipped file in a format that cannot be
  /// streamed, the file. Otherwise, `path` itself.
  fs::path open(const fs::path& path, const Monitor& monitor);

  /// `message` with the paths that the user gave in place of those of the copies.
  std::string in_users_paths(std::string message) const;

 private:
  fs::path new_place(const fs::path& original);

  fs::path folder_;
  std::vector<std::pair<std::string, std::string>> originals_;  ///< By the path of the copy.
};

}  // namespace noisefloor
