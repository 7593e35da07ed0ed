#pragma once

#include "engine/spec/run_values.h"

namespace noisefloor {

/// Picks the device, the threads and the memory limit.
ComputeConfig choose_compute(const RunOptions& options);

/// Also picks the shards, and a chunk size that suits the cache and fits the memory.
ComputeConfig choose_compute(const RunPlan& plan, const RunOptions& options, int workers = 1);

/// The records that a chunk should hold, if a pass keeps this many values for each.
std::int64_t fitting_chunk_size(const RunPlan& plan, const ComputeConfig& compute,
                                std::int64_t values_per_example);

}  // namespace noisefloor
