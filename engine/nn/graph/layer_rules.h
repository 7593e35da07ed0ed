#pragma once

#include "engine/nn/graph/graph.h"
#include "engine/nn/layers/layer.h"

// Finds the nodes that one of the engine's layers can run. Those have the ghost and explicit rules
// for their parameters, and the quick kernels.
namespace noisefloor::graph {

/// A graph's parameters as a Model holds them, and its constants as frozen parameters.
class Weights {
 public:
  Weights(const Graph& graph, ModelLayout& layout) : graph_(graph), layout_(layout) {}

  /// Null for a value that is computed.
  Parameter* find(ValueId value);

  /// The value that each one starts with.
  std::map<const Parameter*, Tensor> starts;

 private:
  const Graph& graph_;
  ModelLayout& layout_;
  std::map<ValueId, Parameter*> found_;
};

struct LayerRule {
  std::unique_ptr<Layer> layer;
  ValueId input;
  /// Whether the layer takes the first axis of an example's tensor as its own axis of examples.
  bool joins_first_axis;
  std::vector<const Parameter*> parameters;
  ModelLayout layout;  ///< Only its sizes and its summary are filled in.
};

std::optional<LayerRule> layer_for(const Node& node, const Graph& graph, Weights& weights);

}  // namespace noisefloor::graph
