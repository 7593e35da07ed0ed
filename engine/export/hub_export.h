#pragma once

#include <map>

#include "engine/export/publication.h"

namespace noisefloor::pretrained {

/// The files of a fine-tuned model, by their paths in the export: the merged weights, what
/// transformers or timm needs to load them, and after LoRA the adapter for peft. It reads the
/// pretrained model again.
std::map<std::string, std::string> hub_files(const Publication& run, const Monitor& monitor);

/// Every path that hub_files can give, but for the weights.
const std::vector<std::string>& hub_file_names();

}  // namespace noisefloor::pretrained
