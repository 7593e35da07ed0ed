#include "engine/nn/graph/tracer.h"

#include <numeric>

#include "engine/base/text.h"
#include "engine/nn/graph/axis_rules.h"
#include "engine/nn/graph/program.h"

namespace noisefloor::graph {
namespace {

Value value_like(const Tensor& tensor) { return {tensor.sizes().vec(), tensor.scalar_type()}; }

}  // namespace

Tensor Tracer::remember(const Tensor& tensor, ValueId id) {
  known_.emplace(tensor.unsafeGetTensorImpl(),
                 Known{decltype(Known::tensor)(tensor.getIntrusivePtr()), id});
  return tensor;
}

Tensor Tracer::input(const Tensor& sample) {
  Value value = value_like(sample);
  value.input = graph.inputs.size();
  return remember(sample.alias(), graph.inputs.emplace_back(graph.add(value)));
}

Tensor Tracer::parameter(Graph::Parameter parameter) {
  Value value = value_like(parameter.start);
  value.parameter = graph.parameters.size();
  value.needs_gradient = true;
  return remember(graph.parameters.emplace_back(std::move(parameter)).start.alias(),
                  graph.add(value));
}

ValueId Tracer::id_of(const Tensor& tensor) {
  if (!known_.contains(tensor.unsafeGetTensorImpl())) {
    Value value = value_like(tensor);
    value.constant = tensor;
    remember(tensor, graph.add(value));
  }
  return known_.at(tensor.unsafeGetTensorImpl()).id;
}

bool Tracer::is_constant(const Tensor& tensor) const {
  const auto found = known_.find(tensor.unsafeGetTensorImpl());
  return found == known_.end() || graph.values[found->second.id].constant.defined();
}

bool Tracer::is_parameter(const Tensor& tensor) const {
  return !is_constant(tensor) &&
         graph.values[known_.at(tensor.unsafeGetTensorImpl()).id].parameter.has_value();
}

Tensors Tracer::add_node(const Call& call, const Tensors& results) {
  if (graph.nodes.size() >= 10 * max_operators)
    origin.refuse(fmt::format("takes the model past {} steps", format_count(10 * max_operators)));
  Node node{.call = call, .origin = origin};
  for (const Tensor& operand : call.operands()) node.operands.push_back(id_of(operand));
  std::vector<Value> values;
  std::ranges::transform(results, std::back_inserter(values), value_like);
  Tensors recorded;
  for (const ValueId id : graph.add(std::move(node), values).results)
    recorded.push_back(remember(results[recorded.size()].alias(), id));
  return recorded;
}

Tensors Tracer::record(const Call& call) {
  check_has_rule(call, origin);
  const Tensors results = call.run();
  for (const Tensor& result : results) {
    if (result.numel() > max_tensor_values) origin.refuse("makes a tensor of over 2^31 values");
  }
  const bool is_folded =
      std::ranges::all_of(call.operands(), [&](const Tensor& one) { return is_constant(one); });
  return is_folded ? results : add_node(call, results);
}

Tensor Tracer::record_as(const Call& call, const Tensor& result) {
  return add_node(call, {result})[0];
}

Tensor Tracer::operator()(const std::string& op, std::vector<IValue> arguments) {
  return record(make_call(op, std::move(arguments))).at(0);
}

Tensor Tracer::unsqueeze(const Tensor& x, std::int64_t axis) {
  return reshape(x, x.unsqueeze(axis).sizes().vec());
}

Tensor Tracer::transpose(const Tensor& x, std::int64_t a, std::int64_t b) {
  Shape order(x.dim());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order.at(wrapped(a, x.dim())), order.at(wrapped(b, x.dim())));
  return (*this)("permute", {x, order});
}

Tensor Tracer::narrow(const Tensor& x, std::int64_t axis, std::int64_t start, std::int64_t length) {
  return (*this)("slice.Tensor", {x, wrapped(axis, x.dim()), start, start + length});
}

Tensor Tracer::select(const Tensor& x, std::int64_t axis, std::int64_t index) {
  return (*this)("select.int", {x, wrapped(axis, x.dim()), wrapped(index, x.size(axis))});
}

Tensor Tracer::cast(const Tensor& x, at::ScalarType type) {
  return x.scalar_type() == type ? x : (*this)("to.dtype", {x, type});
}

Tensor Tracer::dropout(const Tensor& x, double p) {
  if (!(p >= 0 && p <= 1)) origin.refuse("has a probability outside 0 to 1");
  return p == 0 ? x : record_as(make_call("dropout", {x, p, true}), x);
}

}  // namespace noisefloor::graph
