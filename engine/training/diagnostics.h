#pragma once

#include "engine/spec/run_values.h"
#include "engine/training/gradient_source.h"

namespace noisefloor {

/// A step whose exact values have not been copied from the device yet.
struct UnreadStep {
  StepReport report;  ///< Its number and its settings.
  BatchValues batch;
  Tensor signal;
  Tensor cosine;  ///< From cosine_to_unclipped; undefined unless it was asked for.
  double noise = 0;
};

/// The cosine between the clipped sum and the unclipped one, on their device.
Tensor cosine_to_unclipped(const ClippedBatch& batch);

/// Waits for these steps, and copies their values from the device all at once.
std::vector<StepReport> read_back(const std::vector<UnreadStep>& steps, bool with_exact_values);

/// Fills in the report's loss, norms and counts from a batch on the CPU. Returns how many gradients
/// had a norm of at most the report's max_grad_norm.
std::int64_t describe_batch(const BatchValues& batch, StepReport& report);

}  // namespace noisefloor
