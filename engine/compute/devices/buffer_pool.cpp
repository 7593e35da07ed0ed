#include "engine/compute/devices/buffer_pool.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <map>
#include <new>
#include <unordered_map>
#include <utility>
#include <vector>

#include <c10/core/CPUAllocator.h>

#include "engine/compute/process_setting.h"

namespace noisefloor {
namespace {

constexpr std::size_t alignment = 64;

/// The allocator that the pools have replaced. Their blocks come from it too, so it can free them.
std::atomic<c10::Allocator*> outer_allocator = nullptr;

void* system_block(std::size_t bytes) try {
  return outer_allocator.load()->raw_allocate(bytes);
} catch (const c10::Error&) {
  throw std::bad_alloc();
}
void free_block(void* block) { outer_allocator.load()->raw_deallocate(block); }

/// Rounds up to one of eight sizes per power of two, so that similar chunks share their buffers.
std::size_t size_class(std::size_t bytes) {
  const std::size_t step = std::max(std::bit_floor(bytes) / 8, alignment);
  return (bytes + step - 1) / step * step;
}

thread_local const BufferPool* current_pool = nullptr;

}  // namespace

struct BufferPool::State {
  explicit State(std::size_t most) : limit(most) {}
  ~State() { release_idle(); }
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  /// Returns a block of at least `bytes`, and sets `bytes` to its actual size.
  void* take(std::size_t& bytes) {
    bytes = size_class(bytes);
    const std::scoped_lock lock(mutex);
    for (auto it = idle.lower_bound(bytes); it != idle.end() && it->first <= 2 * bytes; ++it) {
      if (it->second.empty()) continue;
      void* block = it->second.back();
      it->second.pop_back();
      bytes = it->first;
      return block;
    }
    if (held + bytes > limit) release_idle();
    if (held + bytes > limit) throw std::bad_alloc();
    void* block = system_block(bytes);
    held += bytes;
    return block;
  }

  void give_back(void* block, std::size_t bytes) {
    const std::scoped_lock lock(mutex);
    idle[bytes].push_back(block);
  }

  void release_idle() {
    for (const auto& [bytes, blocks] : idle) {
      std::ranges::for_each(blocks, free_block);
      held -= bytes * blocks.size();
    }
    idle.clear();
  }

  std::mutex mutex;
  std::map<std::size_t, std::vector<void*>> idle;
  std::size_t held = 0;
  std::size_t limit;
};

namespace {

/// The pools' blocks that are in use, by address, since LibTorch gives a deleter nothing else.
/// There are many tables, so that threads seldom wait for each other.
struct BlockTable {
  std::mutex mutex;
  std::unordered_map<void*, std::pair<std::shared_ptr<BufferPool::State>, std::size_t>> blocks;
};

/// The tables are never destroyed, since tensors may still be freed while the program exits.
std::array<BlockTable, 61>& block_tables() {
  static auto* const tables = new std::array<BlockTable, 61>;
  return *tables;
}

BlockTable& table_of(void* block) {
  return block_tables().at(reinterpret_cast<std::uintptr_t>(block) / alignment %
                           block_tables().size());
}

void release(void* block) {
  BlockTable& table = table_of(block);
  std::unique_lock lock(table.mutex);
  const auto found = table.blocks.extract(block);
  lock.unlock();
  found ? found.mapped().first->give_back(block, found.mapped().second) : free_block(block);
}

class PoolAllocator final : public c10::Allocator {
 public:
  c10::DataPtr allocate(std::size_t bytes) override {
    if (current_pool == nullptr || bytes == 0) return outer_allocator.load()->allocate(bytes);
    void* block = current_pool->state()->take(bytes);
    BlockTable& table = table_of(block);
    const std::scoped_lock lock(table.mutex);
    table.blocks[block] = {current_pool->state(), bytes};
    return {block, block, &release, c10::Device(c10::DeviceType::CPU)};
  }
  c10::DeleterFnPtr raw_deleter() const override { return &release; }
  void copy_data(void* to, const void* from, std::size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }
};

ProcessSetting::Undo replace_allocator() {
  static auto* const pooling = new PoolAllocator;
  c10::Allocator* outer = c10::GetCPUAllocator();
  // An allocator that needs more than an address to free a block stays, and nothing is pooled.
  if (outer->raw_deleter() == nullptr) return [] {};
  outer_allocator = outer;
  c10::SetCPUAllocator(pooling);
  return [outer] {
    c10::SetCPUAllocator(outer);
    // Blocks that are still in use now belong to that allocator.
    for (BlockTable& table : block_tables()) {
      const std::scoped_lock lock(table.mutex);
      table.blocks.clear();
    }
  };
}

}  // namespace

BufferPool::BufferPool(std::int64_t limit) : state_(std::make_shared<State>(limit)) {
  static ProcessSetting allocator;
  allocator_hold_ = allocator.hold(replace_allocator);
}

BufferPool::Scope::Scope(const BufferPool& pool) : outer_(std::exchange(current_pool, &pool)) {}
BufferPool::Scope::~Scope() { current_pool = outer_; }

}  // namespace noisefloor
