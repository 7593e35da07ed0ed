#include "engine/compute/devices/shards.h"

#include <algorithm>
#include <atomic>
#include <limits>

#include <ATen/Context.h>

namespace noisefloor {
namespace {

/// Flushes denormal floats to zero, since they take a hundred cycles each. The accountant needs
/// them, so they are flushed only during a piece of work.
struct FlushedDenormals {
  FlushedDenormals() { at::Context::setFlushDenormal(true); }
  ~FlushedDenormals() { at::Context::setFlushDenormal(were_flushed); }
  FlushedDenormals(const FlushedDenormals&) = delete;
  FlushedDenormals& operator=(const FlushedDenormals&) = delete;

  volatile float tiny = std::numeric_limits<float>::min();
  bool were_flushed = tiny / 2 == 0;
};

}  // namespace

Shards::Shards(const ComputeConfig& compute)
    : pads_chunks_(compute.pads_chunks), is_repeatable_(compute.is_repeatable) {
  for (int shard = 0; shard < compute.shards; ++shard)
    pools_.emplace_back(compute.memory_limit / compute.shards);
}

void Shards::for_chunks(std::int64_t count, std::int64_t chunk_size,
                        const std::function<void(int, std::int64_t, std::int64_t)>& work,
                        const std::function<bool()>& while_idle) const {
  if (count == 0) return;
  const std::int64_t shards = std::ssize(pools_);
  const auto divided_up = [](std::int64_t a, std::int64_t b) { return (a + b - 1) / b; };
  const std::int64_t size =
      pads_chunks_ ? chunk_size
                   : divided_up(count, shards * divided_up(count, shards * chunk_size));
  std::atomic<std::int64_t> next = shards;
  const auto run_shard = [&](std::int64_t shard) {
    const BufferPool::Scope scope(pools_[shard]);
    const FlushedDenormals flushed;
    for (std::int64_t chunk = shard; chunk * size < count;
         chunk = is_repeatable_ ? chunk + shards : next++) {
      work(static_cast<int>(shard), chunk * size, std::min((chunk + 1) * size, count));
    }
  };
  if (shards == 1) return run_shard(0);
  std::atomic<std::int64_t> busy = shards;
  at::parallel_for(0, shards, 1, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t shard = begin; shard < end; ++shard, --busy) run_shard(shard);
    while (while_idle && busy > 0 && while_idle()) {
    }
  });
}

void within_memory(std::int64_t& chunk_size, const std::function<void()>& attempt) {
  for (;; chunk_size /= 2) {
    try {
      return attempt();
    } catch (const std::bad_alloc&) {
      if (chunk_size == 1) throw;
    } catch (const c10::OutOfMemoryError&) {
      if (chunk_size == 1) throw;
    }
  }
}

void Shards::for_blocks(std::int64_t size,
                        const std::function<void(std::int64_t, std::int64_t)>& work) {
  std::atomic<std::int64_t> next = 0;
  at::parallel_for(0, (size + block_size - 1) / block_size, 1, [&](std::int64_t, std::int64_t) {
    const FlushedDenormals flushed;
    for (std::int64_t begin = next.fetch_add(block_size); begin < size;
         begin = next.fetch_add(block_size))
      work(begin, std::min(begin + block_size, size));
  });
}

}  // namespace noisefloor
