#include "engine/base/safe_writing.h"

#include <algorithm>
#include <random>
#include <ranges>

#include "engine/base/system.h"

namespace noisefloor {
namespace {

/// Whether `path` is `input`, under any name, or lies in that folder.
bool belongs_to(const fs::path& path, const fs::path& input) {
  std::error_code ignored;
  for (fs::path level = fs::weakly_canonical(path, ignored); level.has_relative_path();
       level = level.parent_path()) {
    if (fs::equivalent(level, input, ignored)) return true;
  }
  return false;
}

}  // namespace

void check_replaceable(const fs::path& path, const OutputRules& rules,
                       const std::function<bool()>& is_own) {
  std::error_code ignored;
  if (!fs::exists(fs::symlink_status(path, ignored))) return;
  if (std::ranges::any_of(rules.inputs, std::bind_front(belongs_to, fs::absolute(path))))
    refuse("{}: it is read by this work, so it is not replaced; write somewhere else",
           path.string());
  if (!fs::is_regular_file(path, ignored))
    refuse("{}: it is not a file, so it is not replaced; write somewhere else", path.string());
  if (rules.overwrites || is_own()) return;
  refuse_key("overwrite",
             "{}: it is not Noisefloor's own earlier output, or it has been edited since; write "
             "somewhere else, or allow it to be replaced with --overwrite",
             path.string());
}

void swap_files(const fs::path& folder, const std::map<std::string, std::string>& files,
                const std::vector<std::string>& stale, const std::string& manifest) {
  const fs::path staging = folder / fmt::format(".noisefloor-{:x}", std::random_device{}());
  std::vector<std::string> names{manifest};
  for (const auto& [name, bytes] : files) {
    if (name != manifest) names.push_back(name);
  }
  std::vector<std::pair<fs::path, fs::path>> moved;
  const auto move_file = [&](const fs::path& from, const fs::path& to) {
    fs::create_directories(to.parent_path());
    if (const std::error_code error = platform::move_durably(from, to))
      throw fs::filesystem_error("move", from, to, error);
    moved.emplace_back(from, to);
  };
  std::error_code ignored;
  try {
    for (const auto& [name, bytes] : files)
      write_file(staging / "new" / name, bytes, folder / name);
    for (const auto& list : {names, stale}) {
      for (const std::string& name : list) {
        if (fs::exists(fs::symlink_status(folder / name)))
          move_file(folder / name, staging / "old" / name);
      }
    }
    for (const std::string& name : std::views::reverse(names))
      move_file(staging / "new" / name, folder / name);
  } catch (const std::exception& error) {
    for (const auto& [from, to] : std::views::reverse(moved)) {
      if (platform::move_durably(to, from)) break;
    }
    fs::remove_all(staging / "new", ignored);
    // fs::remove deletes only empty folders, so a file that could not be moved back is kept.
    for (const fs::path& left : {staging / "old" / "adapter", staging / "old", staging})
      fs::remove(left, ignored);
    throw std::runtime_error(
        fmt::format("{}; nothing in {} was replaced", error.what(), folder.string()));
  }
  fs::remove_all(staging, ignored);
}

}  // namespace noisefloor
