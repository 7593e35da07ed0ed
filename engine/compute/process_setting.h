#pragma once

#include <functional>
#include <memory>
#include <mutex>

namespace noisefloor {

/// One of LibTorch's settings for the whole process, such as its allocator. The first holder
/// changes it, and the last one puts back what was there, since several runs may go on at once.
class ProcessSetting {
 public:
  using Undo = std::function<void()>;

  /// Calls `change` unless there is a holder already. The hold lasts as long as the result.
  std::shared_ptr<void> hold(const std::function<Undo()>& change) {
    const std::scoped_lock lock(mutex_);
    if (holders_++ == 0) undo_ = change();
    return {this, [this](void*) {
              const std::scoped_lock last(mutex_);
              if (--holders_ == 0) undo_();
            }};
  }

 private:
  std::mutex mutex_;
  int holders_ = 0;
  Undo undo_;
};

}  // namespace noisefloor
