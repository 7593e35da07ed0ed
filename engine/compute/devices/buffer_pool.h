#pragma once

#include <cstdint>
#include <memory>

namespace noisefloor {

/// Keeps the memory of freed CPU tensors for the next ones. A step makes the same tensors as the
/// last, and without this the system would unmap their pages and fault them in again each time.
///
/// LibTorch has one CPU allocator for the process. It is replaced while any pool exists, and then
/// restored. Allocations outside a Scope go straight to the original allocator.
class BufferPool {
 public:
  /// An allocation past `limit` bytes throws std::bad_alloc, so that the system does not kill the
  /// process for lack of memory.
  explicit BufferPool(std::int64_t limit);

  /// While a Scope exists, tensors that its thread makes come from the pool. They may outlive both
  /// the Scope and the pool.
  class Scope {
   public:
    explicit Scope(const BufferPool& pool);
    ~Scope();
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    const BufferPool* outer_;
  };

  struct State;
  const std::shared_ptr<State>& state() const { return state_; }

 private:
  std::shared_ptr<void> allocator_hold_;
  std::shared_ptr<State> state_;
};

}  // namespace noisefloor
