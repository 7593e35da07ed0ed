#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include "engine/base/shape.h"
#include "engine/compute/tensor.h"

namespace noisefloor::graph {

using c10::IValue;
using Tensors = std::vector<Tensor>;

/// One of ATen's operators, with all its arguments in the order of its schema.
struct Call {
  c10::OperatorHandle op;
  std::vector<IValue> arguments;

  /// Such as "add", for every overload of aten::add.
  std::string name() const;

  /// None if the operator has no such argument.
  const IValue& operator[](std::string_view argument) const;
  /// Undefined for None.
  Tensor tensor(std::string_view argument) const;
  /// The first argument, which most operators call `self`.
  const Tensor& self() const { return arguments.at(0).toTensor(); }
  /// An argument that is a number, a list of them or None, as a list.
  Shape integers(std::string_view argument) const;

  /// Every tensor among the arguments, those in lists too.
  Tensors operands() const;
  /// The same call on other operands.
  Call with(const Tensors& operands) const;

  /// Every tensor that it returns.
  Tensors run() const;
  /// Runs it for each example, by vmap. The operands that are marked in `have_examples`, and the
  /// results, have an extra first axis of examples, which the operator itself never sees.
  Tensors run_for_each(const std::vector<bool>& have_examples) const;
};

/// The operator that has a name such as "add.Tensor" or "relu", if there is one.
std::optional<c10::OperatorHandle> find_operator(const std::string& name);

/// Gives the arguments that are left out their defaults, and makes a tensor of a number where the
/// operator takes a tensor.
Call make_call(const c10::OperatorHandle& op, std::vector<IValue> arguments);
Call make_call(const std::string& name, std::vector<IValue> arguments);

/// An axis that may be counted from the end, as one that is counted from the start.
inline std::int64_t wrapped(std::int64_t axis, std::int64_t rank) {
  return axis < 0 ? axis + rank : axis;
}

}  // namespace noisefloor::graph
