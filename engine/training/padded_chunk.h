#pragma once

#include <functional>

#include "engine/layers/pass.h"

namespace noisefloor {

/// What the work on a chunk reads that differs from one chunk to the next.
struct Chunk {
  Draw draw;
  Tensor bound;             ///< C, as one float on the device.
  Tensor is_real;           ///< [records]: which are not padding. Undefined if there is none.
  std::int64_t length = 0;  ///< What Records::rows cuts texts to.
};

/// Pads chunks to one size, in memory that does not move. A GPU can then record the work on one as
/// a graph, and replay it for every other.
class PaddedChunk {
 public:
  using Work = std::function<Tensor(const Chunk&)>;

  PaddedChunk(std::int64_t size, at::Device device);

  std::int64_t size() const { return chunk_.is_real.size(0); }

  /// What `work` gives for `draw`'s records, padded. The next call may overwrite it. All calls that
  /// may replay must have the same work, key and copies.
  Tensor run(const Draw& draw, double bound, const Work& work, bool may_replay);

  bool replays() const { return static_cast<bool>(replay_); }

 private:
  void record(const Work& work);

  Chunk chunk_;
  std::int64_t runs_ = 0;
  std::function<void()> replay_;
  Tensor result_;  ///< Where a replay leaves it.
};

}  // namespace noisefloor
