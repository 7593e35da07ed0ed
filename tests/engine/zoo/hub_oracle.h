#pragma once

#include "engine/nn/safetensors.h"

// BERT, DistilBERT and ResNet from PyTorch's own operators, on one example, straight from weights
// under the hub's names. Where a module has peft's lora_A and lora_B, they count twice.
namespace noisefloor::testing {

/// `ids` and `segments` have no padding.
Tensor oracle_encoder(const NamedTensors& weights, const Tensor& ids, const Tensor& segments);

/// `picture` is channels × height × width, from 0 to 1, and is scaled to 64×64.
Tensor oracle_resnet(const NamedTensors& weights, const Tensor& picture);

}  // namespace noisefloor::testing
