#pragma once

#include "engine/pretrained/config.h"
#include "engine/training/experiment.h"

// BERT and ResNet as lists of the engine's own layers. Each layer with weights has a "source": the
// name of its module in the classifier that transformers or timm makes of the model.
namespace noisefloor::pretrained {

/// `model` has its defaults filled in. Refuses a LoRA target that the architecture lacks.
Json layers(const ModelSpec& model, const DataSummary& data);

std::vector<std::string> all_lora_targets();

/// What stands before the names of an encoder's weights, such as "bert.".
std::string encoder_prefix(const Config& config);
/// The last layer's module, which is made anew for the user's classes.
std::string classifier_module(const Config& config);
/// The module before an encoder's last layer.
std::string pooler_module(const Config& config);
/// What follows the source of a layer of attention, for "query", "key", "value" or "output".
std::string attention_module(const Config& config, const std::string& part);

}  // namespace noisefloor::pretrained
