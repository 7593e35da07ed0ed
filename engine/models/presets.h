#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/data/data_spec.h"

namespace noisefloor {

/// Settings that train a model well at a moderate ε.
struct Tuning {
  std::string optimizer = "sgd";
  double learning_rate = 0.5;
  double momentum = 0;
  double max_grad_norm = 1;
  std::int64_t batch_size = 256;
  double epochs = 20;
  double ema_decay = 0;
  /// Gradients that are not clipped are far longer, so the plain baseline has a rate of its own.
  double plain_learning_rate = 0.05;
};

/// A model that sizes itself to the data. Both functions read only what is public about it.
struct Preset {
  std::string name;
  std::string summary;
  std::function<Json(const DataSummary&)> layers;  ///< Refuses data of the wrong kind.
  std::function<Tuning(const DataSummary&)> tuning;
};

const std::vector<Preset>& presets();
const Preset& find_preset(const std::string& name);

/// The preset for an experiment that names no model.
const Preset& preset_for(const DataSummary& data);

/// A power of two near `share` of the records. Large batches drown the noise, but small data has
/// none.
std::int64_t batch_for(const DataSummary& data, double share, std::int64_t most);

/// The defaults for a model that is given as layers.
Tuning general_tuning(const DataSummary& data);

}  // namespace noisefloor
