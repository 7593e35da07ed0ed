#pragma once

#include <functional>

#include "engine/compute/tensor.h"

namespace noisefloor {

/// Exact values for each unit of a batch.
struct BatchValues {
  Tensor all;  ///< [1 + groups, n]

  Tensor losses() const { return all[0]; }
  /// [groups, n]; not finite for a record that was dropped.
  Tensor squared_norms() const { return all.slice(0, 1); }
};

/// The sum of a batch's clipped gradients.
struct ClippedBatch {
  /// [shards, trainable values]. The rows add up to the sum. Zero them before the next batch.
  Tensor sums;
  Tensor unclipped;  ///< The same without clipping, if that was asked for.
  BatchValues values;
};

/// Gives the clipped sum of a batch, whatever the model is and wherever it is computed.
class GradientSource {
 public:
  struct Request {
    std::int64_t step = 0;
    Tensor units;  ///< Their numbers in the training split, on the CPU.
    double max_grad_norm = 0;
    bool with_unclipped = false;
    /// Work for a thread that would wait for the others. It returns false when none is left.
    std::function<bool()> idle_work;
    /// Whether only the model's head trains. The sums then cover only the last of its values.
    bool is_head_alone = false;
  };

  virtual ~GradientSource() = default;

  /// No unit adds more than `max_grad_norm` to the sum. It does not wait for a GPU to finish.
  virtual ClippedBatch clipped_sum(const Request& request) = 0;
};

}  // namespace noisefloor
