#pragma once

#include "engine/compute/devices/shards.h"
#include "engine/data/records/dataset.h"
#include "engine/nn/model.h"

namespace noisefloor {

/// Reduces the outputs and labels of some records to what has to be kept of them.
using Condense = std::function<Tensor(const Tensor& outputs, const Tensor& labels)>;

/// The outputs of `layers` for every record, on their device. `progress` gets the share done.
Tensor predict(const Sequence& layers, const Records& records, const Shards& shards,
               std::int64_t chunk_size, const std::function<void(double)>& progress = {},
               const Condense& condense = {});

/// The same for texts, in groups of similar length. `take` gets each group's record numbers and
/// outputs. It is called from several threads at once, and again for a group if memory runs out.
void predict_by_length(
    const Sequence& layers, const Records& records, const Shards& shards, std::int64_t chunk_size,
    const std::function<void(double)>& progress,
    const std::function<void(const Tensor& numbers, const Tensor& outputs)>& take);

}  // namespace noisefloor
