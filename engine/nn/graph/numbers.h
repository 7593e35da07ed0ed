#pragma once

#include "engine/nn/graph/graph.h"

namespace noisefloor::graph {

/// The result of one of Python's operators on sizes, such as "_operator.mul"; None for another.
IValue arithmetic(const std::string& op, const std::vector<IValue>& numbers);

}  // namespace noisefloor::graph
