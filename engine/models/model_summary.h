#pragma once

#include <optional>

#include "engine/data/data_spec.h"
#include "engine/layers/signature.h"

namespace noisefloor {

struct ModelSummary {
  std::vector<LayerSummary> layers;  ///< Nested ones too, up to and with the first fault.
  std::vector<std::string> groups;   ///< The layers that train, as per-layer clipping counts them.
  std::int64_t parameters = 0;
  std::int64_t trainable = 0;
  std::int64_t values_per_example = 0;  ///< Roughly what a training pass holds for one example.
  bool is_sequential = false;
  bool is_pretrained = false;
  std::optional<LayerError> fault;
};

/// Checks a layer list against data and describes it. It makes no tensor, and is quick.
ModelSummary summarise_model(const Json& layers, const DataSummary& data);

/// How many of a pretrained model's outermost layers come before the first that trains, if they
/// hold a block and so are worth computing once; otherwise 0.
std::size_t frozen_front(const std::vector<LayerSummary>& layers);

/// The line of outermost layer number `index`.
const LayerSummary& outer_layer(const ModelSummary& model, std::size_t index);

}  // namespace noisefloor
