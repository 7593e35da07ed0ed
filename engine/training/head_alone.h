#pragma once

#include "engine/base/monitor.h"
#include "engine/spec/run_plan.h"
#include "engine/training/clipped_sum.h"

namespace noisefloor {

/// The clipped sums of a pretrained model's head, for the first steps of a run, in which nothing
/// else trains. A head that starts at zero would otherwise send the other layers gradients that
/// spoil their features (Kumar et al. 2022). Since those layers stand still, their output is
/// computed only once.
class HeadAlone {
 public:
  /// `whole` has its starting weights. Keeps references to it, to `loss` and to `shards`.
  HeadAlone(const Model& whole, const Records& records, const Loss& loss, const Shards& shards,
            const RunPlan& plan, ComputeConfig compute, const Monitor& monitor);

  /// The sums are as long as the head, whose weights are the last of the whole model's values.
  ClippedBatch clipped_sum(const Key& key, const GradientSource::Request& request);

 private:
  const Model& whole_;
  Records features_;
  Model head_;
  std::optional<ClippedSum> sum_;
};

}  // namespace noisefloor
