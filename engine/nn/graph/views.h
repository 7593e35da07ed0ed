#pragma once

#include "engine/nn/graph/tracer.h"

// The operators that only rearrange a tensor. Each becomes one of six: reshape, permute, expand,
// slice, select and detach.
namespace noisefloor::graph {

struct View {
  Call call;      ///< One of the six, with its axis and its places counted from the start.
  Tensor sample;  ///< What the original operator gives, which may share its operand's memory.
  bool is_alias = false;  ///< Whether it counts as sharing that memory, even if `sample` does not.
};

/// One view for each result; none if the operator is of another kind.
std::vector<View> as_views(const Call& call);

/// A tensor that holds `values`, and passes its gradient to `x`.
Tensor with_values_of(Tracer& tracer, const Tensor& x, const Tensor& values);

/// What `base` becomes if its view through `view` is overwritten by `changed`. It is undefined for
/// an expanded view, and for one that is not among the six.
Tensor written_back(Tracer& tracer, const Call& view, const Tensor& base, const Tensor& changed);

}  // namespace noisefloor::graph
