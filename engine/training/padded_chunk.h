#pragma once

#include <functional>

#include "engine/nn/layers/pass.h"

namespace noisefloor {

/// The inputs that differ from one chunk to the next.
struct Chunk {
  Draw draw;
  Tensor bound;             ///< C, as one float on the device.
  Tensor is_real;           ///< [records]: which are not padding. Undefined if there is none.
  std::int64_t length = 0;  ///< What Records::rows cuts texts to.
};

/// Pads chunks to one size, at fixed addresses, so that a GPU can record the work on one chunk as a
/// CUDA graph and replay it for the others.
class PaddedChunk {
 public:
  using Work = std::function<Tensor(const Chunk&)>;

  PaddedChunk(std::int64_t size, at::Device device);

  std::int64_t size() const { return chunk_.is_real.size(0); }

  /// Pads `draw`'s records and returns `work`'s result, which the next call may overwrite. All
  /// calls with `may_replay` must have the same work, key and number of copies.
  Tensor run(const Draw& draw, double bound, const Work& work, bool may_replay);

  bool replays() const { return static_cast<bool>(replay_); }
  /// Why the work could not be recorded; empty unless that was tried and failed.
  const std::string& recording_failure() const { return recording_failure_; }

 private:
  void record(const Work& work);

  Chunk chunk_;
  std::int64_t runs_ = 0;
  std::function<void()> replay_;
  std::string recording_failure_;
  Tensor result_;  ///< Each replay writes its result here.
};

}  // namespace noisefloor
