#include "engine/base/file_lock.h"

#include <cerrno>
#include <system_error>

#include <fcntl.h>
#include <unistd.h>

namespace noisefloor {

FileLock::FileLock(const fs::path& path, bool waits)
    : file_(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600)) {
  struct flock whole{.l_type = F_WRLCK};
  do {
    owns_lock_ = file_ >= 0 && fcntl(file_, waits ? F_OFD_SETLKW : F_OFD_SETLK, &whole) == 0;
  } while (!owns_lock_ && errno == EINTR);
  if (owns_lock_ || (file_ >= 0 && (errno == EAGAIN || errno == EACCES))) return;
  const std::string reason = std::generic_category().message(errno);
  if (file_ >= 0) close(file_);
  throw std::runtime_error(fmt::format("{}: it cannot be locked: {}", path.string(), reason));
}

FileLock::~FileLock() { close(file_); }

bool is_locked(const fs::path& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  struct flock whole{.l_type = F_RDLCK};
  const bool is_held = fcntl(file, F_OFD_GETLK, &whole) == 0 && whole.l_type != F_UNLCK;
  close(file);
  return is_held;
}

}  // namespace noisefloor
