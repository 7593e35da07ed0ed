#pragma once

#include "engine/base/safe_writing.h"

// A command replaces a file only if the workspace recorded writing that content at that path.
namespace noisefloor {

/// Refuses an input, and a file that is not the program's own unless `rules` allow that.
void check_output(const fs::path& workspace, const fs::path& path, const OutputRules& rules);

/// Calls check_output, writes the file, and records its hash in the workspace.
void write_output(const fs::path& workspace, const fs::path& path, std::string_view content,
                  const OutputRules& rules);

}  // namespace noisefloor
