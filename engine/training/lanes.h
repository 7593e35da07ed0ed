#pragma once

#include <functional>
#include <span>
#include <vector>

#include "engine/base/buffer_pool.h"
#include "engine/base/tensor.h"
#include "engine/training/progress.h"

namespace noisefloor {

/// Spreads work over an arrangement's threads.
class Lanes {
 public:
  explicit Lanes(const Arrangement& arrangement);

  std::int64_t count() const { return std::ssize(pools_); }

  /// Cuts `count` items into chunks of one size, at most `chunk_size`, for the lanes to work on. In
  /// a repeatable run they take turns, since the order of a sum decides its last bits; otherwise
  /// the first that is free takes the next. With one lane, LibTorch's threads work inside each
  /// chunk. A lane that is done calls `meanwhile` until the others are, or until it returns false.
  void for_chunks(std::int64_t count, std::int64_t chunk_size,
                  const std::function<void(int lane, std::int64_t begin, std::int64_t end)>& work,
                  const std::function<bool()>& meanwhile = {}) const;

  /// Calls `work` for each block of `size` values, on all the threads.
  static void for_blocks(std::int64_t size,
                         const std::function<void(std::int64_t begin, std::int64_t end)>& work);

  static constexpr std::int64_t block_size = 1 << 15;

 private:
  std::vector<BufferPool> pools_;
  bool fills_chunks_;
  bool is_repeatable_;
};

/// Calls `attempt`, and again with `chunk_size` halved for as long as memory runs out.
void within_memory(std::int64_t& chunk_size, const std::function<void()>& attempt);

}  // namespace noisefloor
