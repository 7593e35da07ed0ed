#pragma once

#include "engine/compute/devices/buffer_pool.h"
#include "engine/compute/devices/device.h"
#include "engine/compute/tensor.h"

namespace noisefloor {

/// Spreads work over the threads of a ComputeConfig.
class Shards {
 public:
  explicit Shards(const ComputeConfig& compute);

  std::int64_t count() const { return std::ssize(pools_); }

  /// Cuts `count` items into chunks of one size, at most `chunk_size`, for the shards to work on.
  /// In a repeatable run the chunks are assigned round-robin, since the order of a sum decides its
  /// last bits; otherwise the first free shard takes the next chunk. With one shard, LibTorch's
  /// threads work inside each chunk. A shard that is done calls `while_idle` repeatedly, until the
  /// others are done or it returns false.
  void for_chunks(std::int64_t count, std::int64_t chunk_size,
                  const std::function<void(int shard, std::int64_t begin, std::int64_t end)>& work,
                  const std::function<bool()>& while_idle = {}) const;

  /// Calls `work` for each block of `size` values, on all the threads.
  static void for_blocks(std::int64_t size,
                         const std::function<void(std::int64_t begin, std::int64_t end)>& work);

  static constexpr std::int64_t block_size = 1 << 15;

 private:
  std::vector<BufferPool> pools_;
  bool pads_chunks_;
  bool is_repeatable_;
};

/// Calls `attempt`, and again with `chunk_size` halved for as long as memory runs out.
void within_memory(std::int64_t& chunk_size, const std::function<void()>& attempt);

}  // namespace noisefloor
