#pragma once

#include "engine/nn/graph/graph.h"
#include "engine/nn/graph/program.h"

namespace noisefloor::graph {

struct Trace {
  Graph graph;
  Tensor output;                                    ///< For the samples, outside training.
  std::map<std::string, std::int64_t> group_norms;  ///< See Tracer.
};

/// Runs a program on `samples`, which has a batch for each input. `batch_norm` is model.batch_norm.
/// Refuses an operator that is unknown, that changes a buffer or a weight, or that computes with
/// the size of the batch.
Trace trace(const Program& program, const Tensors& samples, const std::string& batch_norm);

}  // namespace noisefloor::graph
