#pragma once

#include "engine/compute/random/stream.h"
#include "engine/compute/tensor.h"

namespace noisefloor {

/// Draws Poisson batches, the same as poisson_sample, as tensors on a device. The host must wait to
/// learn each batch's size, so a GPU draws the batches of many steps at once.
class Sampler {
 public:
  Sampler(std::int64_t records, double sample_rate, at::Device device)
      : records_(records), sample_rate_(sample_rate), device_(device) {}

  /// Every call must have the same key.
  Tensor batch(const Key& key, std::int64_t step);

 private:
  void draw_from(const Key& key, std::int64_t step);

  std::int64_t records_;
  double sample_rate_;
  at::Device device_;
  std::int64_t first_step_ = 0;
  std::vector<Tensor> batches_;
};

}  // namespace noisefloor
