#pragma once

#include "engine/nn/graph/graph.h"

// For each operator, the axes along which it treats every entry alike and apart from the others.
// The batch may lie only along such an axis.
namespace noisefloor::graph {

/// An axis that the operator reduces, contracts, slides along, reorders or indexes.
inline constexpr std::int64_t crossed = -1;

struct AxisMap {
  /// For each operand and each of its axes: the axis of the results that it becomes, or `crossed`.
  std::vector<Shape> operands;
  /// The operands that only count 0, 1, 2… along an axis, as `x[arange(n), i]` does.
  std::vector<std::size_t> counters;
};

[[noreturn]] void refuse_unknown(const Origin& origin);

/// Refuses an operator that has no rule.
void check_has_rule(const Call& call, const Origin& origin);

/// For any node but a reshape, which may split and join axes.
AxisMap axis_map(const Node& node, const Graph& graph);

}  // namespace noisefloor::graph
