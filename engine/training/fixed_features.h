#pragma once

#include "engine/data/dataset.h"
#include "engine/models/model.h"
#include "engine/training/lanes.h"

// The output of a model's costly fixed first layers is computed once, and kept with the data.
namespace noisefloor {

/// What both splits' features take, if one record's have `shape`. A certified run's choices may not
/// depend on the texts' lengths, so for one it is the most that they can take.
std::int64_t feature_bytes(const Dataset& data, const Shape& shape, bool is_certified);

/// `front`'s output, of `shape` for a record, for the two splits on their device.
FixedFeatures compute_features(const Sequence& front, const Shape& shape, const Records& train,
                               const Records& test, const Lanes& lanes, std::int64_t chunk_size,
                               const Monitor& monitor);

/// A first layer that turns the splits' numbers into rows of FixedFeatures::tokens.
std::unique_ptr<Layer> token_lookup(Tensor tokens);

}  // namespace noisefloor
