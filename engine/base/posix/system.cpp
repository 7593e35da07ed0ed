#include "engine/base/system.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <utility>

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef __APPLE__
#include <sys/mount.h>
#include <xlocale.h>
#else
#include <sys/vfs.h>
#endif

#include <clocale>
#include <memory>

#include "engine/base/files.h"

namespace noisefloor::platform {
namespace {

bool sync_handle(int handle) {
#ifdef __APPLE__
  // On macOS, fsync does not flush the drive's own cache.
  if (fcntl(handle, F_FULLFSYNC) == 0) return true;
#endif
  return fsync(handle) == 0;
}

/// Closes `handle`, which is negative if it could not be opened.
std::shared_ptr<void> map_handle(int handle, std::size_t bytes, int access,
                                 std::error_code& error) {
  void* memory = handle < 0 ? MAP_FAILED : mmap(nullptr, bytes, access, MAP_SHARED, handle, 0);
  error.assign(memory == MAP_FAILED ? errno : 0, std::generic_category());
  if (handle >= 0) close(handle);
  if (error) return nullptr;
  return {memory, [bytes](void* start) { munmap(start, bytes); }};
}

/// Without it, a full disk would end the process at a write to the mapping. Returns an errno.
int reserve(int handle, off_t bytes) {
#ifdef __APPLE__
  fstore_t wanted{F_ALLOCATEALL, F_PEOFPOSMODE, 0, bytes, 0};
  return fcntl(handle, F_PREALLOCATE, &wanted) == 0 && ftruncate(handle, bytes) == 0 ? 0 : errno;
#else
  return posix_fallocate(handle, 0, bytes);
#endif
}

}  // namespace

std::FILE* create_file(const fs::path& path, bool is_private) {
  const int handle =
      open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, is_private ? 0600 : 0666);
  return handle < 0 ? nullptr : fdopen(handle, "wb");
}

bool sync_file(std::FILE* file) { return sync_handle(fileno(file)); }

std::error_code move_durably(const fs::path& from, const fs::path& to) {
  std::error_code error;
  fs::rename(from, to, error);
  if (error) return error;
  // A rename survives a power cut only once the folder is synced. The folder may be new too, so its
  // parent is synced as well.
  const fs::path folder = fs::absolute(to).parent_path();
  for (const fs::path& level : {folder, folder.parent_path()}) {
    const int handle = open(level.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (handle < 0) continue;
    sync_handle(handle);
    close(handle);
  }
  return {};
}

std::error_code write_access_error(const fs::path& folder) {
  if (access(folder.c_str(), W_OK | X_OK) == 0) return {};
  return {errno, std::generic_category()};
}

std::shared_ptr<void> map_file(const fs::path& path, std::size_t bytes, std::error_code& error) {
  return map_handle(open(path.c_str(), O_RDONLY | O_CLOEXEC), bytes, PROT_READ, error);
}

std::shared_ptr<void> map_new_file(const fs::path& path, std::size_t bytes,
                                   std::error_code& error) {
  const int handle = open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (handle >= 0) {
    unlink(path.c_str());
    if (const int cause = reserve(handle, static_cast<off_t>(bytes)); cause != 0) {
      close(handle);
      error.assign(cause, std::generic_category());
      return nullptr;
    }
  }
  return map_handle(handle, bytes, PROT_READ | PROT_WRITE, error);
}

std::string file_stamp(const fs::path& path) {
  struct stat file{};
  if (stat(path.c_str(), &file) != 0) return {};
  // No program can set the time of the last change, as it can that of the last write.
#ifdef __APPLE__
  const timespec changed = file.st_ctimespec;
#else
  const timespec changed = file.st_ctim;
#endif
  return fmt::format("{} {} {}.{:09}", file.st_ino, file.st_size, changed.tv_sec, changed.tv_nsec);
}

bool is_on_network(const fs::path& folder) {
  struct statfs drive{};
  if (statfs(folder.c_str(), &drive) != 0) return false;
#ifdef __APPLE__
  return (drive.f_flags & MNT_LOCAL) == 0;
#else
  // NFS, SMB in three versions, AFS in two, Coda, Ceph, 9P, Lustre, GPFS, BeeGFS, and FUSE, which
  // carries sshfs.
  constexpr std::array<std::uint32_t, 13> shared{
      0x6969,     0x517B,     0xFF534D42, 0xFE534D42, 0x5346414F, 0x6B414653, 0x73757245,
      0x00C36400, 0x01021997, 0x0BD00BD0, 0x47504653, 0x19830326, 0x65735546};
  return std::ranges::count(shared, static_cast<std::uint32_t>(drive.f_type)) > 0;
#endif
}

void ignore_file_size_signal() { std::signal(SIGXFSZ, SIG_IGN); }

fs::path home_folder() { return environment_variable("HOME"); }

fs::path user_files(const fs::path& usual) {
#ifdef __APPLE__
  return home_folder() / "Library" / (usual == ".cache" ? "Caches" : "Application Support");
#else
  return home_folder() / usual;
#endif
}

fs::path own_library() {
  Dl_info library{};
  dladdr(reinterpret_cast<const void*>(&own_library), &library);
  return fs::canonical(library.dli_fname);
}

void* load_function(const fs::path& library, const char* name) {
  void* loaded = dlopen(library.c_str(), RTLD_NOW | RTLD_GLOBAL);
  void* function = loaded == nullptr ? nullptr : dlsym(loaded, name);
  if (function == nullptr)
    throw std::runtime_error(fmt::format("a library could not be loaded: {}", dlerror()));
  return function;
}

void with_utf8_locale(const std::function<void()>& work) {
  static auto* const utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const std::shared_ptr<void> restore(nullptr,
                                      [before = uselocale(utf8)](void*) { uselocale(before); });
  work();
}

void set_variable_if_unset(const char* name, const std::string& value) {
  setenv(name, value.c_str(), 0);
}

std::int64_t machine_memory() {
  std::int64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  if (std::int64_t limit = 0; std::ifstream("/sys/fs/cgroup/memory.max") >> limit)
    bytes = std::min(bytes, limit);
  if (rlimit own{}; getrlimit(RLIMIT_DATA, &own) == 0 && std::cmp_less(own.rlim_cur, bytes))
    bytes = static_cast<std::int64_t>(own.rlim_cur);
  return bytes;
}

bool has_terminal() { return isatty(STDERR_FILENO) != 0; }

}  // namespace noisefloor::platform
