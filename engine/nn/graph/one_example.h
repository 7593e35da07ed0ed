#pragma once

#include "engine/nn/graph/graph.h"

namespace noisefloor::graph {

struct OneExample {
  Graph graph;
  Tensor outputs;  ///< The batch's output, as a row for each example.
};

/// Proves that a graph applies one function to each example of its batch, and returns the graph of
/// that function: the same operators for a batch of one, with an output that has no batch axis.
///
/// The batch starts as axis 0 of each input, and is followed through each operator by its rule. A
/// graph is refused if an operator crosses that axis, or if a weight or a constant differs along
/// it. Only the returned graph is ever trained, and each example goes through it apart.
OneExample for_one_example(const Graph& batched, const Tensor& output);

}  // namespace noisefloor::graph
