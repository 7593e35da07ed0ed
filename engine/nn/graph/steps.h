#pragma once

#include "engine/nn/graph/layer_rules.h"

// How each node of a one-example graph is run for many examples at once. Every tensor but a
// constant has an extra first axis of examples, which no node can name.
namespace noisefloor::graph {

struct Step {
  std::vector<ValueId> operands;
  std::vector<ValueId> results;
  std::function<Tensors(const Tensors& operands, std::int64_t examples, Pass& pass)> run;
  Origin origin;
};

/// Gives every example the parameter's value, and records each one's gradient for it.
Step parameter_step(ValueId value, const Parameter& parameter);

/// `layer` is the rule's, and must outlive the step.
Step layer_step(const Node& node, const Graph& graph, const LayerRule& rule);

/// For several slices or selections of one axis that do not overlap. Their gradients are then put
/// side by side, and not each padded with zeros and added. Nothing if they overlap.
std::optional<Step> split_step(const std::vector<const Node*>& parts, const Graph& graph);

/// For any node. `stream` is a number that no other random node has.
Step operator_step(const Node& node, const Graph& graph, std::int64_t stream);

bool is_random(const Node& node);

}  // namespace noisefloor::graph
