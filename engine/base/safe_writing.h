#pragma once

#include <map>
#include <vector>

#include "engine/base/files.h"

// Writes output without overwriting or losing the user's files.
namespace noisefloor {

struct OutputRules {
  /// The files and the folders that the command reads. Nothing of them is ever replaced.
  std::vector<fs::path> inputs;
  bool overwrites = false;  ///< Whether the user has allowed any other file to be replaced.
};

/// Refuses to let `path` be replaced against the rules. `is_own` says whether the file that is
/// there is the program's own earlier output.
void check_replaceable(const fs::path& path, const OutputRules& rules,
                       const std::function<bool()>& is_own);

/// Writes all of `files` to a staging folder, and only then moves them into `folder` and the
/// `stale` ones out. A failure leaves the folder as it was. The file `manifest` is removed first
/// and added last, so that it never describes a mixture of old and new files.
void swap_files(const fs::path& folder, const std::map<std::string, std::string>& files,
                const std::vector<std::string>& stale, const std::string& manifest);

}  // namespace noisefloor
