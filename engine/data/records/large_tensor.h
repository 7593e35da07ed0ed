#pragma once

#include "engine/base/shape.h"
#include "engine/compute/tensor.h"

// Tensors with a row for each record, which may be larger than memory.
namespace noisefloor {

/// Like at::empty, in the memory of allocate_large.
Tensor empty_large(const Shape& shape, at::ScalarType type);

/// `x` cut along its first axis into views of a few megabytes.
std::vector<Tensor> in_blocks(const Tensor& x);

/// convert(x), contiguous, for a `convert` that treats each row by itself.
Tensor convert_rows(const Tensor& x, const std::function<Tensor(const Tensor&)>& convert);

}  // namespace noisefloor
