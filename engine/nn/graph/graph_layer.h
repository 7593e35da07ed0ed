#pragma once

#include "engine/nn/graph/steps.h"

namespace noisefloor::graph {

/// Runs a one-example graph on each record. A record holds the graph's inputs one after another.
class GraphLayer final : public Layer {
 public:
  /// Adds the parameters that the graph uses to `layout`, with a summary for each module that
  /// trains.
  GraphLayer(const Graph& graph, ModelLayout& layout);

  /// The value that a parameter of the layout starts with.
  const Tensor& start_of(const Parameter& parameter) const { return starts_.at(&parameter); }

  void prepare(at::Device device) override;
  Tensor forward(const Tensor& x, Pass& pass) const override;
  Tensor backward(const Tensor& grad_output, Pass& pass) const override;

 private:
  std::vector<Value> inputs_;
  std::vector<ValueId> input_ids_;
  ValueId output_;
  Tensors constants_;  ///< For each value; undefined unless it is a constant that a step reads.
  std::vector<Step> steps_;
  std::vector<std::vector<ValueId>> last_read_by_;  ///< For each step.
  std::vector<std::unique_ptr<Layer>> layers_;
  std::map<const Parameter*, Tensor> starts_;
};

}  // namespace noisefloor::graph
