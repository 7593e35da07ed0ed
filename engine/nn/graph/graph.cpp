#include "engine/nn/graph/graph.h"

#include "engine/base/text.h"

namespace noisefloor::graph {

void Origin::refuse(std::string_view reason, const char* key) const {
  const std::string place =
      module.empty() ? "the model's own forward" : "module " + in_quotes(module);
  refuse_key(key, "in {}{}, the operator {} {}", place,
             type.empty() ? "" : " (" + printable(cut_to(type, 80)) + ")",
             printable(cut_to(op, 80)), reason);
}

std::size_t Node::index_of(const Tensor& operand) const {
  const Tensors all = call.operands();
  return std::ranges::find_if(all, [&](const Tensor& one) { return one.is_same(operand); }) -
         all.begin();
}

std::optional<ValueId> Node::operand(std::string_view argument) const {
  const Tensor tensor = call.tensor(argument);
  return tensor.defined() ? std::optional(operands.at(index_of(tensor))) : std::nullopt;
}

ValueId Graph::add(Value value) {
  values.push_back(std::move(value));
  return values.size() - 1;
}

const Node& Graph::add(Node node, std::vector<Value> results) {
  Tensors shapes;
  bool needs_gradient = false;
  for (const ValueId id : node.operands) {
    shapes.push_back(
        at::empty(values[id].shape, at::TensorOptions(at::kMeta).dtype(values[id].type)));
    needs_gradient = needs_gradient || values[id].needs_gradient;
  }
  node.call = node.call.with(shapes);
  node.results.clear();
  for (Value& result : results) {
    result.node = nodes.size();
    result.needs_gradient = needs_gradient && node.call.name() != "detach" &&
                            !c10::isIntegralType(result.type, /*includeBool=*/true);
    node.results.push_back(add(std::move(result)));
  }
  return nodes.emplace_back(std::move(node));
}

const Node* Graph::made_by(ValueId value, std::string_view name) const {
  const std::optional<std::size_t>& node = values[value].node;
  return node && nodes[*node].call.name() == name ? &nodes[*node] : nullptr;
}

}  // namespace noisefloor::graph
