#pragma once

#include "engine/data/records/dataset.h"
#include "engine/nn/graph/imported_model.h"
#include "engine/spec/experiment.h"
#include "engine/zoo/pretrained/base_model.h"

namespace noisefloor {

/// The output of a model's frozen first layers for both splits. It is computed once and cached.
struct FixedFeatures {
  Json layers;
  std::string inputs;  ///< A hash of the records that they were computed from.
  Tensor train;
  Tensor test;
  /// If the layers give sequences: a row for each token. `train` and `test` then index these rows.
  Tensor tokens;
};

/// All that a run reads: the data, and the pretrained or imported model that it is encoded for, if
/// any.
struct RunData : Dataset {
  RunData(Dataset data = {}) : Dataset(std::move(data)) {}

  std::shared_ptr<const pretrained::BaseModel> base;
  /// The same model as it was read, before its head was fitted to the classes.
  std::shared_ptr<const pretrained::BaseModel> unfitted_base;
  std::shared_ptr<const graph::ImportedModel> imported;  ///< The model of model.file.
  /// The features that the last run computed, which the next run on this data can reuse.
  std::shared_ptr<FixedFeatures> features = std::make_shared<FixedFeatures>();
};

/// Reads the experiment's data and its imported or pretrained model, which is downloaded if need
/// be.
RunData load_run_data(const Experiment& experiment, const Monitor& monitor = unmonitored);

/// Like encode_as for a Dataset. It also fits the pretrained model's head to the new classes.
RunData encode_as(const RunData& read, DataSummary prepared, const Monitor& monitor = unmonitored);

}  // namespace noisefloor
