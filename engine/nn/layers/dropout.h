#pragma once

#include "engine/nn/layers/pass.h"

namespace noisefloor {

/// A tensor shaped like `x` that holds 0 with probability `p`, and otherwise 1/(1 − p). Undefined
/// when it would be all ones. `part` is a number that no other mask of the model has.
Tensor dropout_mask(const Tensor& x, double p, std::int64_t part, const Pass& pass);

/// x · mask, for a mask that may be undefined.
inline Tensor masked(const Tensor& x, const Tensor& mask) { return mask.defined() ? x * mask : x; }

/// A layer's masks are numbered LayerBuilder::id() · masks_per_layer + 0, 1, ….
inline constexpr std::int64_t masks_per_layer = 16;

}  // namespace noisefloor
