#include "engine/base/file_lock.h"

#include <system_error>

#include <fcntl.h>
#include <io.h>
#include <windows.h>

namespace noisefloor {
namespace {

// Windows cannot ask about a lock without taking it. So a holder locks one byte to exclude other
// holders, and a second one to be seen; those who ask touch only the second.
enum Byte : DWORD { holding, showing };

HANDLE handle_of(int file) {
  return reinterpret_cast<HANDLE>(_get_osfhandle(file));  // NOLINT(performance-no-int-to-ptr)
}

bool lock(int file, Byte byte, DWORD flags) {
  OVERLAPPED place{};
  place.Offset = byte;
  return LockFileEx(handle_of(file), flags, 0, 1, 0, &place);
}

/// Closing alone may lift the locks only later.
void unlock_and_close(int file) {
  for (const Byte byte : {showing, holding}) UnlockFile(handle_of(file), byte, 0, 1, 0);
  _close(file);
}

/// Unlike _wopen, it lets the file be deleted while it is open.
int open_shared(const fs::path& path, DWORD disposition) {
  HANDLE file = CreateFileW(path.c_str(), GENERIC_READ,
                            FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr,
                            disposition, FILE_ATTRIBUTE_NORMAL, nullptr);
  if (file == INVALID_HANDLE_VALUE) return -1;
  return _open_osfhandle(reinterpret_cast<intptr_t>(file), _O_RDONLY);
}

}  // namespace

FileLock::FileLock(const fs::path& path, bool waits) : file_(open_shared(path, OPEN_ALWAYS)) {
  const DWORD flags = LOCKFILE_EXCLUSIVE_LOCK | (waits ? 0 : LOCKFILE_FAIL_IMMEDIATELY);
  is_mine_ =
      file_ >= 0 && lock(file_, holding, flags) && lock(file_, showing, LOCKFILE_EXCLUSIVE_LOCK);
  const DWORD error = GetLastError();
  if (is_mine_ || (file_ >= 0 && error == ERROR_LOCK_VIOLATION)) return;
  if (file_ >= 0) unlock_and_close(file_);
  throw std::runtime_error(fmt::format("{}: it cannot be locked: {}", path.string(),
                                       std::system_category().message(static_cast<int>(error))));
}

FileLock::~FileLock() { unlock_and_close(file_); }

bool is_locked(const fs::path& path) {
  const int file = open_shared(path, OPEN_EXISTING);
  if (file < 0) return false;
  const bool is_held = !lock(file, showing, LOCKFILE_FAIL_IMMEDIATELY);
  unlock_and_close(file);
  return is_held;
}

}  // namespace noisefloor
