#pragma once

#include "engine/data/arrays/array_source.h"
#include "engine/data/dataset.h"
#include "engine/data/format.h"
#include "engine/data/holdout.h"

namespace noisefloor {

/// What a file or folder in one of the formats for arrays holds. `person` is DataSpec's.
RawSplits read_arrays(const fs::path& path, bool needs_labels, const Monitor& monitor,
                      const Json& person = false);

/// Inputs as a model takes them: float32, uint8 pixels or int32 tokens, with channels first.
/// `channels` is DataSpec's.
Tensor tidy_inputs(const Tensor& raw, const std::string& channels);

Dataset load_array_data(const DataSpec& spec, const Monitor& monitor);

}  // namespace noisefloor
