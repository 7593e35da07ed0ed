#pragma once

#include "engine/spec/data_summary.h"

namespace noisefloor {

/// Settings that train a model well at a moderate ε.
struct Hyperparameters {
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
  /// The rate and C may follow `epsilon` and anything that the preparation has released. The batch
  /// size and the epochs may follow only the number of records.
  std::function<Hyperparameters(const DataSummary&, double epsilon)> tuning;
};

const std::vector<Preset>& presets();
const Preset& find_preset(const std::string& name);

/// A power of two near `share` of the records. Large batches reduce the effect of the noise, but
/// the size is limited to `most` and to the number of records.
std::int64_t batch_for(const DataSummary& data, double share, std::int64_t most);

}  // namespace noisefloor
