#include "engine/base/file_lock.h"

#include <system_error>

#include <fcntl.h>
#include <io.h>
#include <windows.h>

namespace noisefloor {
namespace {

// Windows cannot test a lock without taking it. So a holder locks one byte to exclude other
// holders, and a second byte for is_locked to probe, which then never makes another holder fail.
enum Byte : DWORD { exclusion_byte, probe_byte };

HANDLE handle_of(int file) {
  return reinterpret_cast<HANDLE>(_get_osfhandle(file));  // NOLINT(performance-no-int-to-ptr)
}

bool lock(int file, Byte byte, DWORD flags) {
  OVERLAPPED place{};
  place.Offset = byte;
  return LockFileEx(handle_of(file), flags, 0, 1, 0, &place);
}

/// Unlocks first, because Windows may release the locks of a closed file only after a delay.
void unlock_and_close(int file) {
  for (const Byte byte : {probe_byte, exclusion_byte}) UnlockFile(handle_of(file), byte, 0, 1, 0);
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
  owns_lock_ = file_ >= 0 && lock(file_, exclusion_byte, flags) &&
               lock(file_, probe_byte, LOCKFILE_EXCLUSIVE_LOCK);
  const DWORD error = GetLastError();
  if (owns_lock_ || (file_ >= 0 && error == ERROR_LOCK_VIOLATION)) return;
  if (file_ >= 0) unlock_and_close(file_);
  throw std::runtime_error(fmt::format("{}: it cannot be locked: {}", path.string(),
                                       std::system_category().message(static_cast<int>(error))));
}

FileLock::~FileLock() { unlock_and_close(file_); }

bool is_locked(const fs::path& path) {
  const int file = open_shared(path, OPEN_EXISTING);
  if (file < 0) return false;
  const bool is_held = !lock(file, probe_byte, LOCKFILE_FAIL_IMMEDIATELY);
  unlock_and_close(file);
  return is_held;
}

}  // namespace noisefloor
