#pragma once

#include "engine/base/safe_writing.h"

// A command replaces a file only if the workspace remembers having written just that, there.
namespace noisefloor {

/// Refuses an input, and a file that is not the program's own unless `rules` allow that.
void check_output(const fs::path& workspace, const fs::path& path, const OutputRules& rules);

/// Checks, writes, and remembers.
void write_output(const fs::path& workspace, const fs::path& path, std::string_view content,
                  const OutputRules& rules);

}  // namespace noisefloor
