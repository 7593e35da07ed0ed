#pragma once

#include "engine/nn/graph/tracer.h"

namespace noisefloor::graph {

/// Records a call that is not a view, in simpler operators where that gives its parameters a
/// quick rule or its random values a keyed stream. A result that has no such form is left out.
Tensors trace_call(Tracer& tracer, const Call& call);

/// Whether the operator makes a tensor from sizes and numbers alone, or from a tensor's shape.
bool is_factory(const Call& call);

// The parts of trace_call that have files of their own.
Tensors trace_recurrence(Tracer& tracer, const Call& call);
Tensors trace_recurrent_cell(Tracer& tracer, const Call& call);

}  // namespace noisefloor::graph
