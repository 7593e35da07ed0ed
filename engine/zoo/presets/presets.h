#pragma once

#include "engine/zoo/presets/tuning.h"

namespace noisefloor {

/// A model that sizes itself to the data. Both functions read only what is public about it.
struct Preset {
  std::string name;
  std::string summary;
  std::function<Json(const DataSummary&)> layers;  ///< Refuses data of the wrong kind.
  std::function<Hyperparameters(const DataSummary&)> tuning;
  /// A preset that is no longer offered names a better one. It is there for stored experiments.
  std::string successor;
};

const std::vector<Preset>& presets();
const Preset& find_preset(const std::string& name);

}  // namespace noisefloor
