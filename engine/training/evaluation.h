#pragma once

#include "engine/data/dataset.h"
#include "engine/models/model.h"
#include "engine/privacy/noisy_scores.h"
#include "engine/training/lanes.h"
#include "engine/training/loss.h"

namespace noisefloor {

/// The outputs of `layers` for every record, on the records' device. `progress` hears the share
/// done.
Tensor predict(const Sequence& layers, const Records& records, const Lanes& lanes,
               std::int64_t chunk_size, const std::function<void(double)>& progress = {});

/// The same for records with lengths, a group at a time. `take` gets their numbers and their
/// outputs, on several threads at once, and again for a group if memory runs out.
void predict_by_length(
    const Sequence& layers, const Records& records, const Lanes& lanes, std::int64_t chunk_size,
    const std::function<void(double)>& progress,
    const std::function<void(const Tensor& numbers, const Tensor& outputs)>& take);

/// How `outputs` do on each of `records`. `groups` gives each record's, or is empty.
std::vector<Outcome> outcomes_of(const Tensor& outputs, const Records& records, const Loss& loss,
                                 const DataSummary& data, std::span<const std::int64_t> groups);

/// The exact metrics, in which a person's rows weigh 1 together. The confusion matrix counts rows.
Evaluation measure(const std::vector<Outcome>& outcomes, const DataSummary& data);

}  // namespace noisefloor
