#pragma once

#include <functional>

#include "engine/compute/tensor.h"

// Lets autograd call the engine's own backward passes.
namespace noisefloor::graph {

/// From the gradient of a result to that of each input; an entry may be undefined.
using BackwardRule = std::function<std::vector<Tensor>(const Tensor& grad_output)>;

/// Returns `forward` of the inputs, with `backward` as its gradient. Autograd sees neither
/// function's operators. It calls `backward` even if no input needs a gradient, so that a layer can
/// record its parameters'.
Tensor with_backward_rule(const std::vector<Tensor>& inputs,
                          const std::function<Tensor(const std::vector<Tensor>&)>& forward,
                          BackwardRule backward);

/// Runs the backward pass of `output` on this thread, whatever its device.
void run_backward(const Tensor& output, const Tensor& grad_output);

}  // namespace noisefloor::graph
