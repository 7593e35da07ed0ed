#pragma once

#include "engine/nn/graph/call.h"

namespace noisefloor::graph {

/// An index into Graph::values.
using ValueId = std::size_t;

/// A tensor of a graph. It is a constant, a parameter that trains, an input, or a node's result.
struct Value {
  Shape shape;
  at::ScalarType type = at::kFloat;
  Tensor constant;
  std::optional<std::size_t> parameter;  ///< Its index in Graph::parameters.
  std::optional<std::size_t> input;
  std::optional<std::size_t> node;
  bool needs_gradient = false;  ///< Whether it depends on a parameter.
};

/// Where a node comes from in the user's model.
struct Origin {
  std::string module;
  std::string type;  ///< The module's class.
  std::string op;

  /// Refuses the model, with a `reason` that goes on from the operator's name.
  [[noreturn]] void refuse(std::string_view reason, const char* key = "model.file") const;
};

struct Node {
  Call call;  ///< Its tensors hold no values, and have only the operands' shapes.
  std::vector<ValueId> operands;
  std::vector<ValueId> results;
  Origin origin;

  /// The index in `operands` of one of the call's tensors.
  std::size_t index_of(const Tensor& operand) const;
  /// The operand that an argument holds; nothing for None.
  std::optional<ValueId> operand(std::string_view argument) const;
};

/// Operators in the order in which they run. None of them changes a tensor in place.
struct Graph {
  struct Parameter {
    std::vector<std::string> names;  ///< In the state_dict; several if it is tied.
    Tensor start;
  };

  std::vector<Value> values;
  std::vector<Node> nodes;
  std::vector<Parameter> parameters;
  std::vector<ValueId> inputs;
  ValueId output = 0;

  ValueId add(Value value);
  /// Adds the node, gives its call the shapes of its operands, and adds its results.
  const Node& add(Node node, std::vector<Value> results);

  /// The node that makes a value, if it is a call of the operator `name`.
  const Node* made_by(ValueId value, std::string_view name) const;
};

}  // namespace noisefloor::graph
