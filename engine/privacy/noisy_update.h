#pragma once

#include <atomic>

#include "engine/compute/random/stream.h"
#include "engine/compute/tensor.h"
#include "engine/compute/update_rule.h"

namespace noisefloor {

/// The standard normal noise of one step at a time, in blocks. It depends on no record, so a thread
/// that would wait for the others can draw some of it ahead.
class StepNoise {
 public:
  /// A step needs `values` normal values. At most about a million of them are drawn ahead.
  explicit StepNoise(bool is_hardened, std::int64_t values = 0);

  /// Keeps a reference to `key`.
  StepNoise& begin(const Key& key, std::int64_t step);
  /// Draws the next block, if there is room for it. Threads may call this at once.
  bool draw_ahead();
  /// The noise from index `first` on. It fills `buffer`, unless those values were drawn ahead.
  /// `Normal` is double for hardened noise, and otherwise float.
  template <typename Normal>
  std::span<const Normal> values(std::int64_t first, std::span<Normal> buffer) const {
    if (first + std::ssize(buffer) <= std::min(drawn_.load(), ahead_.size(0)))
      return elements<Normal>(ahead_).subspan(first, buffer.size());
    fill_gaussian(stream_, first, buffer);
    return buffer;
  }

  const Stream& stream() const { return stream_; }
  bool is_hardened() const { return is_hardened_; }

 private:
  Stream stream_{nullptr, Purpose::noise};
  bool is_hardened_;

  Tensor ahead_;
  std::atomic<std::int64_t> drawn_ = 0;
};

/// Adds up the rows of `sums` [shards, trainable values], adds the step's noise, and moves the
/// values by `rule`, in one pass that leaves `sums` zero. Returns the length of the sum before its
/// noise, on the device.
Tensor noisy_update(const Tensor& sums, const StepNoise& noise, const UpdateRule& rule);

}  // namespace noisefloor
