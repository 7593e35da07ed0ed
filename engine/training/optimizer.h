#pragma once

#include <map>

#include "engine/compute/tensor.h"
#include "engine/compute/update_rule.h"
#include "engine/spec/experiment.h"

namespace noisefloor {

/// SGD, Adam, AdamW and RMSprop as PyTorch defines them, and a running average of the weights, over
/// one flat tensor. All of it is post-processing of the noisy gradient.
class Optimizer {
 public:
  /// `spec` has its defaults filled in.
  Optimizer(OptimizerSpec spec, double ema_decay, Tensor values);

  /// The rule for update number `step`, from 0, of the values from `first` on. It has no noise yet,
  /// and a scale of 1.
  UpdateRule rule(std::int64_t step, double learning_rate, std::int64_t first = 0) const;

  /// Counts one more update, and returns its number.
  std::int64_t count_update() { return updates_++; }
  std::int64_t updates() const { return updates_; }
  void set_updates(std::int64_t count) { updates_ = count; }

  /// The tensors that a checkpoint must hold, by name.
  std::map<std::string, Tensor> state() const;

  /// Undefined without averaging.
  const Tensor& average() const { return average_; }

 private:
  OptimizerSpec spec_;
  double ema_decay_;
  std::int64_t updates_ = 0;
  Tensor values_;
  Tensor velocity_;
  Tensor squares_;
  Tensor average_;
};

}  // namespace noisefloor
