#pragma once

#include "engine/base/files.h"

namespace noisefloor {

/// A lock between threads and processes. The system releases it even if its holder crashes.
class FileLock {
 public:
  /// Makes the file if need be. Without `waits`, it gives up if another holds the lock.
  FileLock(const fs::path& path, bool waits);
  ~FileLock();
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;

  bool owns_lock() const { return owns_lock_; }

 private:
  int file_;
  bool owns_lock_;
};

/// Whether anyone holds the lock. Asking does not take it.
bool is_locked(const fs::path& path);

}  // namespace noisefloor
