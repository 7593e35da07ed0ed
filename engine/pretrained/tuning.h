#pragma once

#include "engine/models/presets.h"
#include "engine/training/experiment.h"

// The defaults for a pretrained model. They read only what is public about the data.
namespace noisefloor::pretrained {

ModelSpec with_defaults(ModelSpec model, const DataSummary& data);

/// `model` has its defaults filled in.
Tuning tuning(const ModelSpec& model, const DataSummary& data);

}  // namespace noisefloor::pretrained
