#pragma once

#include "engine/compute/tensor.h"
#include "engine/spec/data_summary.h"

namespace noisefloor {

struct LossValues {
  Tensor losses;    ///< [n]
  Tensor gradient;  ///< Of each example's own loss, with respect to its outputs.
};

/// From outputs [n, k] and the labels. No row may depend on another.
using Loss = std::function<LossValues(const Tensor& outputs, const Tensor& labels)>;

/// A Loss from a function of one example's outputs [k] and its label, which gives one number. It is
/// run on one example at a time, and autograd gives its gradient.
Loss example_loss(std::function<Tensor(const Tensor& outputs, const Tensor& label)> function);

/// Makes `name` a value of model.loss. Call it before any run starts, and from one thread.
void register_loss(const std::string& name, Loss loss);

inline bool is_built_in_loss(const std::string& name) {
  return name.empty() || name == "cross_entropy" || name == "mse";
}

/// An empty name gives cross-entropy for classes and the mean squared error for quantities.
/// For next_token, outputs are [n, positions, vocabulary], and `padding` is never predicted.
Loss find_loss(const std::string& name, const DataSummary& data, std::int64_t padding = -1);

/// The token that follows each position of `tokens` [n, positions]; negative if none is predicted.
Tensor next_tokens(const Tensor& tokens, std::int64_t padding);

}  // namespace noisefloor
