#include "engine/data/files/downloads.h"

#include <algorithm>
#include <random>

#include "engine/base/checksum.h"
#include "engine/base/fetch.h"
#include "engine/base/system.h"

namespace noisefloor {
namespace {

bool is_right(const fs::path& path, const RemoteFile& file, const Monitor& monitor) {
  try {
    return file_sha256(path, file.is_of_content, monitor) == file.sha256;
  } catch (const InputError&) {
    return false;
  }
}

bool holds(const fs::path& folder, const RemoteFile& file, const Monitor& monitor) {
  // The reader takes an unpacked file before a packed one.
  const fs::path unpacked = folder / fs::path(file.name).stem();
  std::error_code ignored;
  return is_right(
      file.is_of_content && fs::exists(unpacked, ignored) ? unpacked : folder / file.name, file,
      monitor);
}

fs::path entry_point(const BuiltinData& data, const fs::path& folder) {
  return data.remote.size() == 1 ? folder / data.remote[0].name : folder;
}

std::vector<fs::path> likely_folders(const BuiltinData& data) {
  const fs::path home = platform::home_folder();
  std::vector<fs::path> folders{data_cache() / data.name};
  for (const fs::path& root :
       {fs::path("/usr/share/datasets"), home / ".keras" / "datasets", home / "data",
        home / "datasets", home / "Downloads", fs::path("data")}) {
    folders.push_back(root / data.name);
    for (const std::string& name : data.usual_folders) folders.push_back(root / name);
    folders.push_back(root);
  }
  return folders;
}

}  // namespace

fs::path data_cache() {
  if (fs::path chosen = environment_variable("NOISEFLOOR_DATA_CACHE"); !chosen.empty())
    return chosen;
  return user_folder("XDG_CACHE_HOME", ".cache") / "data";
}

fs::path find_copy(const BuiltinData& data, const Monitor& monitor) {
  if (data.remote.empty()) return resource_folder() / "data" / data.file;
  for (const fs::path& folder : likely_folders(data)) {
    if (std::ranges::all_of(data.remote,
                            [&](const RemoteFile& file) { return holds(folder, file, monitor); }))
      return fs::absolute(entry_point(data, folder));
  }
  return {};
}

fs::path download(const BuiltinData& data, const Monitor& monitor) {
  if (fs::path copy = find_copy(data, monitor); !copy.empty()) return copy;
  const fs::path folder = data_cache() / data.name;
  check_writable(folder);
  const std::string mirror = environment_variable("NOISEFLOOR_DATA_MIRROR");
  const std::string address =
      mirror.empty() ? data.address
                     : fmt::format("{}{}{}/", mirror, mirror.ends_with('/') ? "" : "/", data.name);
  std::int64_t done = 0;
  for (const RemoteFile& file : data.remote) {
    const auto progress = [&, before = std::exchange(done, done + file.bytes)](std::int64_t bytes) {
      monitor("Downloading " + file.name,
              std::min(1.0, static_cast<double>(before + bytes) /
                                static_cast<double>(data.download_bytes())));
    };
    if (holds(folder, file, monitor)) continue;
    const fs::path partial = folder / fmt::format(".{:x}.part", std::random_device{}());
    try {
      // The limit is generous because a mirror may have compressed the file less.
      fetch({address + file.name}, partial, 2 * file.bytes + 4096, progress);
      if (!is_right(partial, file, monitor))
        throw std::runtime_error(
            fmt::format("{}{} has the wrong checksum, so it was not kept", address, file.name));
      fs::rename(partial, folder / file.name);
    } catch (...) {
      std::error_code ignored;
      fs::remove(partial, ignored);
      throw;
    }
  }
  return entry_point(data, folder);
}

}  // namespace noisefloor
