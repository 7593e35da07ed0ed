#pragma once

#include <map>
#include <unordered_map>

#include "engine/nn/graph/graph.h"

namespace noisefloor::graph {

/// Builds a Graph by running operators on a made-up batch. A tensor that the tracer did not return
/// is a constant, and an operator on constants alone is computed and not recorded.
class Tracer {
 public:
  Graph graph;
  Origin origin;  ///< Of the nodes that are recorded next.

  /// The value of model.batch_norm, and the number of groups for each module that it replaced.
  std::string batch_norm;
  std::map<std::string, std::int64_t> group_norms;

  /// Whether the graph reads the last result of the operator that is being traced.
  bool needs_last_result = true;

  Tensor input(const Tensor& sample);
  Tensor parameter(Graph::Parameter parameter);
  ValueId id_of(const Tensor& tensor);

  bool is_constant(const Tensor& tensor) const;
  bool is_parameter(const Tensor& tensor) const;

  /// Runs a call and records it as it is. Refuses an operator that has no rule for the batch axis.
  Tensors record(const Call& call);
  /// Records a call whose result is known. It is recorded even if it has only constant operands.
  Tensor record_as(const Call& call, const Tensor& result);

  // Short ways to record a call with one result.
  Tensor operator()(const std::string& op, std::vector<IValue> arguments);
  Tensor reshape(const Tensor& x, const Shape& shape) { return (*this)("reshape", {x, shape}); }
  Tensor unsqueeze(const Tensor& x, std::int64_t axis);
  Tensor transpose(const Tensor& x, std::int64_t a, std::int64_t b);
  Tensor narrow(const Tensor& x, std::int64_t axis, std::int64_t start, std::int64_t length);
  Tensor select(const Tensor& x, std::int64_t axis, std::int64_t index);
  Tensor add(const IValue& a, const IValue& b) { return (*this)("add.Tensor", {a, b}); }
  Tensor mul(const IValue& a, const IValue& b) { return (*this)("mul.Tensor", {a, b}); }
  Tensor cast(const Tensor& x, at::ScalarType type);
  Tensor dropout(const Tensor& x, double p);

 private:
  Tensors add_node(const Call& call, const Tensors& results);
  Tensor remember(const Tensor& tensor, ValueId id);

  /// The weak pointer frees a tensor's values, but keeps its address from being used again.
  struct Known {
    c10::weak_intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl> tensor;
    ValueId id;
  };
  std::unordered_map<const c10::TensorImpl*, Known> known_;
};

}  // namespace noisefloor::graph
