#pragma once

#include "engine/spec/data_summary.h"
#include "engine/spec/experiment.h"
#include "engine/zoo/pretrained/config.h"

// BERT and ResNet as lists of the engine's own layers. Each layer with weights has a "source": the
// name of its module in the classifier that transformers or timm makes of the model.
namespace noisefloor::pretrained {

/// `model` has its defaults filled in. Refuses a LoRA target that the architecture lacks.
Json layers(const ModelSpec& model, const DataSummary& data);

/// The prefix of an encoder's weight names, such as "bert.".
std::string encoder_prefix(const Config& config);
/// The last layer's module, which is made anew for the user's classes.
std::string classifier_module(const Config& config);
/// The module before an encoder's last layer.
std::string pooler_module(const Config& config);
/// The name of the "query", "key", "value" or "output" module within an attention layer.
std::string attention_module(const Config& config, const std::string& part);

}  // namespace noisefloor::pretrained
