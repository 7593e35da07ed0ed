#include "engine/platform/system.h"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <fstream>

#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include "engine/base/files.h"

namespace noisefloor::platform {
namespace {

bool sync_handle(int handle) {
#ifdef __APPLE__
  // There fsync stops at the drive's cache.
  if (fcntl(handle, F_FULLFSYNC) == 0) return true;
#endif
  return fsync(handle) == 0;
}

}  // namespace

std::FILE* create_file(const fs::path& path) { return std::fopen(path.c_str(), "wbx"); }

bool sync_file(std::FILE* file) { return sync_handle(fileno(file)); }

std::error_code move_durably(const fs::path& from, const fs::path& to) {
  std::error_code error;
  fs::rename(from, to, error);
  if (error) return error;
  // A new name survives a power cut only once its folder is on disk, and that folder's own name.
  const fs::path folder = fs::absolute(to).parent_path();
  for (const fs::path& level : {folder, folder.parent_path()}) {
    const int handle = open(level.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (handle < 0) continue;
    sync_handle(handle);
    close(handle);
  }
  return {};
}

std::error_code lack_of_access(const fs::path& folder) {
  if (access(folder.c_str(), W_OK | X_OK) == 0) return {};
  return {errno, std::generic_category()};
}

fs::path home_folder() { return environment_variable("HOME"); }

fs::path user_files(const fs::path& usual) {
#ifdef __APPLE__
  return home_folder() / "Library" / (usual == ".cache" ? "Caches" : "Application Support");
#else
  return home_folder() / usual;
#endif
}

fs::path engine_library() {
  Dl_info library{};
  dladdr(reinterpret_cast<const void*>(&engine_library), &library);
  return fs::canonical(library.dli_fname);
}

void* load_function(const fs::path& library, const char* name) {
  void* loaded = dlopen(library.c_str(), RTLD_NOW | RTLD_GLOBAL);
  void* function = loaded == nullptr ? nullptr : dlsym(loaded, name);
  if (function == nullptr)
    throw std::runtime_error(fmt::format("a library could not be loaded: {}", dlerror()));
  return function;
}

void default_variable(const char* name, const std::string& value) {
  setenv(name, value.c_str(), 0);
}

std::int64_t machine_memory() {
  std::int64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  if (std::int64_t limit = 0; std::ifstream("/sys/fs/cgroup/memory.max") >> limit)
    bytes = std::min(bytes, limit);
  return bytes;
}

bool has_terminal() { return isatty(STDERR_FILENO) != 0; }

}  // namespace noisefloor::platform
