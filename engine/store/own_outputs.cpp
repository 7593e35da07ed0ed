#include "engine/store/own_outputs.h"

#include "engine/base/checksum.h"
#include "engine/store/workspace.h"

namespace noisefloor {
namespace {

/// A path may be any bytes, and the database holds text.
std::string key_of(const fs::path& path) {
  return sha256(fs::weakly_canonical(fs::absolute(path)).string());
}

}  // namespace

void check_output(const fs::path& workspace, const fs::path& path, const OutputRules& rules) {
  OutputRules all = rules;
  all.inputs.push_back(workspace / "workspace.sqlite");
  check_replaceable(path, all, [&] {
    return Workspace(workspace).database().value("SELECT hash FROM outputs WHERE path = ?",
                                                 {key_of(path)}) == file_sha256(path);
  });
}

void write_output(const fs::path& workspace, const fs::path& path, std::string_view content,
                  const OutputRules& rules) {
  check_output(workspace, path, rules);
  const Workspace opened(workspace);
  write_file(path, content);
  opened.database().query("INSERT OR REPLACE INTO outputs VALUES (?, ?)",
                          {key_of(path), sha256(content)});
}

}  // namespace noisefloor
