#pragma once

#include "engine/compute/tensor.h"

// A few operations have a vector loop for the CPU beside the ATen form that every device runs.
namespace noisefloor {

/// Whether `tensor` takes the CPU's vector loops.
bool uses_simd(const Tensor& tensor);
bool uses_simd(at::Device device);

/// With `is_on`, makes this thread's CPU tensors take the code paths of a GPU until it is
/// destroyed, so that those paths can be tested without a GPU.
class PortableKernels {
 public:
  explicit PortableKernels(bool is_on);
  ~PortableKernels();
  PortableKernels(const PortableKernels&) = delete;
  PortableKernels& operator=(const PortableKernels&) = delete;

 private:
  bool was_on_;
};

/// tanh(x), with x's strides. ATen's own takes about ten times as long on the CPU.
Tensor fast_tanh(const Tensor& x);

}  // namespace noisefloor
