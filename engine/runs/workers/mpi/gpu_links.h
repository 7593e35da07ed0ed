#pragma once

#include <memory>

#include "engine/compute/tensor.h"

namespace noisefloor::workers {

/// NCCL between the workers' GPUs, for float32 tensors. Its work is queued on the current stream.
class GpuLinks {
 public:
  virtual ~GpuLinks() = default;
  virtual void broadcast(const Tensor& tensor) = 0;
  virtual void reduce(const Tensor& tensor) = 0;
};

/// Every worker calls it. Null for all of them, unless each has NCCL and a GPU of its own.
std::unique_ptr<GpuLinks> link_gpus(at::Device device, int rank, int size);

}  // namespace noisefloor::workers
