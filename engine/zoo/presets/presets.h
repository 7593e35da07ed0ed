#pragma once

#include "engine/zoo/presets/tuning.h"

namespace noisefloor {

/// A model that sizes itself to the data. Both functions read only what is public about it.
struct Preset {
  std::string name;
  std::string summary;
  std::function<Json(const DataSummary&)> layers;  ///< Refuses data of the wrong kind.
  std::function<Hyperparameters(const DataSummary&)> tuning;
};

const std::vector<Preset>& presets();
const Preset& find_preset(const std::string& name);

}  // namespace noisefloor
