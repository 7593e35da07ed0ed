#pragma once

#include "engine/spec/data_summary.h"

namespace noisefloor {

/// Checks a layer list against data and describes it, or describes the data's imported model. It
/// makes no tensor, and is quick.
ModelSummary summarise_model(const Json& layers, const DataSummary& data);

/// Refuses an imported model whose input or output does not fit the data.
void check_imported(const DataSummary& data);

/// The number of a pretrained model's outermost layers before the first that trains. It is 0 unless
/// they include a residual block, since only then is their output worth caching.
std::size_t frozen_prefix(const std::vector<LayerSummary>& layers);

}  // namespace noisefloor
