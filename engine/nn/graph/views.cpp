#include "engine/nn/graph/views.h"

#include <numeric>
#include <set>

namespace noisefloor::graph {
namespace {

Call reshaped(const Tensor& x, const Tensor& result) {
  return make_call("reshape", {x, result.sizes().vec()});
}

bool returns_itself(const Call& call) {
  const std::string name = call.name();
  if (name == "dropout" || name == "feature_dropout")
    return !call["train"].toBool() || call["p"].toDouble() == 0;
  if ((name != "to" && name != "type_as") || (call["copy"].isBool() && call["copy"].toBool()))
    return false;
  const at::ScalarType own = call.self().scalar_type();
  return call["other"].isNone() ? call["dtype"].isNone() || call["dtype"].toScalarType() == own
                                : call.tensor("other").scalar_type() == own;
}

/// The order in which the call puts the axes. It is read off a tensor whose sizes number them.
Shape order_of(Call call) {
  Shape order(call.self().dim());
  std::iota(order.begin(), order.end(), 2);
  call.arguments[0] = at::empty({}).expand(order);
  order = call.run().at(0).sizes().vec();
  for (std::int64_t& axis : order) axis -= 2;
  return order;
}

/// A slice or a selection starts as many steps along its axis as its memory is from the operand's.
std::vector<View> as_parts(const Call& call) {
  const Tensor& x = call.self();
  const std::int64_t axis = wrapped(call["dim"].toInt(), x.dim());
  const std::int64_t step = call["step"].isNone() ? 1 : call["step"].toInt();
  Shape strides(x.dim(), 0);
  strides.at(axis) = 1;
  Call counted = call;
  counted.arguments[0] = at::empty({x.size(axis)}, at::kByte).as_strided(x.sizes(), strides);
  const Tensors places = counted.run();
  std::vector<View> views;
  for (const Tensor& part : call.run()) {
    const std::int64_t start = places.at(views.size()).storage_offset();
    views.push_back(
        {part.dim() < x.dim() ? make_call("select.int", {x, axis, start})
         : part.sizes() == x.sizes()
             ? reshaped(x, part)
             : make_call("slice.Tensor", {x, axis, start, start + step * part.size(axis), step}),
         part});
  }
  return views;
}

}  // namespace

std::vector<View> as_views(const Call& call) {
  static const std::set<std::string> reshapes{
      "view",        "reshape",   "_unsafe_view",    "view_as",    "reshape_as",
      "flatten",     "unflatten", "squeeze",         "unsqueeze",  "ravel",
      "clone",       "alias",     "lift_fresh_copy", "lift_fresh", "resolve_conj",
      "resolve_neg", "positive"};
  static const std::set<std::string> permutations{
      "permute", "transpose", "t", "swapaxes", "swapdims", "movedim", "moveaxis", "numpy_T", "mT"};
  static const std::set<std::string> expansions{"expand", "expand_as", "broadcast_to"};
  static const std::set<std::string> parts{
      "slice", "select",           "narrow",       "unbind",       "chunk",
      "split", "split_with_sizes", "unsafe_chunk", "unsafe_split", "tensor_split"};
  const std::string name = call.name();
  const std::string& overload = call.op.schema().overload_name();
  if (name == "detach") return {{call, call.self().detach()}};
  if (returns_itself(call)) return {{reshaped(call.self(), call.self()), call.self().alias()}};
  // torch.export records `contiguous` only where it copies.
  if (name == "contiguous")
    return {{reshaped(call.self(), call.self()), call.self().clone(at::MemoryFormat::Contiguous)}};
  if (parts.contains(name) && call.operands().size() == 1) return as_parts(call);
  const bool is_strided = name == "as_strided" && call.self().is_contiguous();
  if (overload == "dtype" || !(is_strided || reshapes.contains(name) ||
                               permutations.contains(name) || expansions.contains(name)))
    return {};
  const Tensor& x = call.self();
  // A decomposition's result may lie otherwise in memory than PyTorch's, so a view may have to
  // copy.
  if (name == "view" || name == "_unsafe_view") {
    const Tensor result = x.reshape(call.integers("size"));
    return {{reshaped(x, result), result, /*is_alias=*/true}};
  }
  const Tensor result = call.run().at(0);
  if (permutations.contains(name)) return {{make_call("permute", {x, order_of(call)}), result}};
  if (expansions.contains(name) && result.sizes() != x.sizes())
    return {{make_call("expand", {x, result.sizes().vec()}), result}};
  if (is_strided && !(result.is_contiguous() && result.numel() == x.numel() &&
                      result.storage_offset() == x.storage_offset()))
    return {};
  return {{reshaped(x, result), result}};
}

Tensor with_values_of(Tracer& tracer, const Tensor& x, const Tensor& values) {
  if (!x.is_floating_point() || tracer.is_constant(x)) return tracer("detach", {values});
  return tracer.add(tracer("sub.Tensor", {x, tracer("detach", {x})}), tracer("detach", {values}));
}

Tensor written_back(Tracer& tracer, const Call& view, const Tensor& base, const Tensor& changed) {
  const std::string name = view.name();
  if (name == "detach") return with_values_of(tracer, base, changed);
  if (name == "reshape") return tracer.reshape(changed, base.sizes().vec());
  if (name == "permute") {
    Shape inverse(base.dim());
    for (std::int64_t place = 0; const std::int64_t axis : view.integers("dims"))
      inverse.at(axis) = place++;
    return tracer("permute", {changed, inverse});
  }
  if (name != "slice" && name != "select") return {};
  std::vector<IValue> arguments = view.arguments;
  arguments[0] = changed;
  arguments.insert(arguments.begin(), base);
  return tracer(name + "_scatter", arguments);
}

}  // namespace noisefloor::graph
