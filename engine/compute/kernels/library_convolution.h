#pragma once

#include "engine/compute/kernels/windows.h"

// Convolutions by LibTorch, which on a GPU is cuDNN. Tensors have PyTorch's axis order. They use
// TF32 where ReducedPrecision allows it, and repeat bit for bit.
namespace noisefloor {

/// Whether the padding is zeros, and as wide on both sides.
bool suits_library(const WindowGeometry& geometry);

/// `bias` may be undefined.
Tensor library_convolution(const WindowGeometry& geometry, std::int64_t groups, const Tensor& x,
                           const Tensor& weight, const Tensor& bias);

/// The gradient of the input.
Tensor library_convolution_backward(const WindowGeometry& geometry, std::int64_t groups,
                                    const Tensor& grad_output, const Tensor& weight);

}  // namespace noisefloor
