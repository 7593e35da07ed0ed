#pragma once

#include "engine/base/json.h"
#include "engine/nn/safetensors.h"

// What the fast path is tested against: PyTorch's own operators and autograd, in float64, on one
// example at a time. It shares no code with engine/layers.
namespace noisefloor::testing {

/// The outputs for one example, which has no axis of examples. Masked padding is cut off, not
/// masked.
Tensor oracle_forward(const Json& layers, const NamedTensors& weights, const Tensor& example);

/// One example's gradient for each name. Names in one list of `ties` are one weight, and each gets
/// its whole gradient. The loss is cross-entropy, or the mean squared error for a float label.
NamedTensors oracle_gradient(const Json& layers, const NamedTensors& weights,
                             const std::vector<std::vector<std::string>>& ties,
                             const Tensor& example, const Tensor& label);

}  // namespace noisefloor::testing
