#include "engine/nn/graph/one_example.h"

#include <map>
#include <set>

#include "engine/nn/graph/axis_rules.h"

namespace noisefloor::graph {
namespace {

/// The longest chain of operators on weights alone.
constexpr int max_shared_depth = 500;

/// Where the batch lies in a tensor. Its axis may be joined with others, and then counts like a
/// number with three digits: something, the example, and something of size `inner`.
struct Place {
  std::int64_t axis;
  std::int64_t inner;

  auto operator<=>(const Place&) const = default;
};
using MaybePlace = std::optional<Place>;

std::int64_t size_after(const Shape& shape, std::int64_t axis) {
  return element_count(std::span(shape).subspan(axis + 1));
}

/// Where the batch lies after a reshape; nothing if that cuts through it.
MaybePlace reshaped(const Place& place, std::int64_t batch, const Shape& from, const Shape& to) {
  if (from == to) return place;
  if (batch == 1) {
    // Any axis of size 1 could be the batch now, so it is followed only where it plainly stays
    // first.
    const auto leading_ones = [](const Shape& shape) {
      return std::ranges::find_if(shape, [](std::int64_t size) { return size != 1; }) -
             shape.begin();
    };
    return place.axis == 0 && leading_ones(to) == 1 && leading_ones(from) == 1 ? MaybePlace(place)
                                                                               : std::nullopt;
  }
  const std::int64_t stride = place.inner * size_after(from, place.axis);
  for (std::int64_t axis = 0; axis < std::ssize(to) && stride > 0; ++axis) {
    const std::int64_t step = size_after(to, axis);
    if (stride % step == 0 && step * to[axis] % (stride * batch) == 0)
      return Place{axis, stride / step};
  }
  return {};
}

class Rewriter {
 public:
  explicit Rewriter(const Graph& graph)
      : graph_(graph),
        batch_(graph.values[graph.inputs.at(0)].shape.at(0)),
        places_(graph.values.size()),
        reads_input_(graph.values.size()) {
    result_.parameters = graph.parameters;
  }

  OneExample run(const Tensor& output) {
    for (const ValueId input : graph_.inputs) {
      places_[input] = Place{0, 1};
      reads_input_[input] = true;
      result_.inputs.push_back(rewritten(input, places_[input]));
    }
    const std::vector<bool> is_needed = needed_nodes();
    for (std::size_t i = 0; i < graph_.nodes.size(); ++i) {
      const Node& node = graph_.nodes[i];
      if (!is_needed[i] ||
          std::ranges::none_of(node.operands, [&](ValueId id) { return reads_input_[id]; }))
        continue;
      const MaybePlace place = follow(node);
      for (const ValueId id : node.results) {
        places_[id] = place;
        reads_input_[id] = true;
      }
      rewrite(node, place, 0);
    }
    add_output();
    const MaybePlace& place = places_[graph_.output];
    return {std::move(result_),
            (place ? by_example(output, *place).transpose(0, 1) : output).reshape({batch_, -1})};
  }

 private:
  const Shape& shape_of(ValueId id) const { return graph_.values[id].shape; }

  std::vector<bool> needed_nodes() const {
    std::vector<bool> is_needed(graph_.nodes.size());
    const auto need = [&](ValueId id) {
      if (const auto& node = graph_.values[id].node) is_needed[*node] = true;
    };
    need(graph_.output);
    for (std::size_t i = is_needed.size(); i-- > 0;) {
      if (is_needed[i]) std::ranges::for_each(graph_.nodes[i].operands, need);
    }
    return is_needed;
  }

  /// Where the batch lies in the node's results. In a batch of one, the trail may end.
  MaybePlace follow(const Node& node) const {
    const Shape& shape = shape_of(node.results.at(0));
    if (node.call.name() == "reshape") {
      const MaybePlace& before = places_[node.operands[0]];
      const MaybePlace after =
          before ? reshaped(*before, batch_, shape_of(node.operands[0]), shape) : before;
      if (!after && batch_ > 1)
        node.origin.refuse(
            "reshapes across the batch axis, which puts parts of different examples together");
      return after;
    }
    const AxisMap map = axis_map(node, graph_);
    MaybePlace found;
    for (std::size_t i = 0; i < node.operands.size(); ++i) {
      const MaybePlace& place = places_[node.operands[i]];
      if (!place) continue;
      const Place after{map.operands[i].at(place->axis), place->inner};
      if (after.axis == crossed) refuse_crossing(node);
      if ((found && *found != after) ||
          shape.at(after.axis) != shape_of(node.operands[i])[place->axis]) {
        if (batch_ == 1) return {};
        node.origin.refuse("pairs each example with the others of its batch");
      }
      found = after;
    }
    return found;
  }

  /// Where an operand that reads no input meets the batch, if it extends along it.
  MaybePlace meeting_place(const Node& node, const AxisMap& map, std::size_t operand,
                           const Place& place) const {
    const Shape& shape = shape_of(node.operands[operand]);
    const Shape& result = shape_of(node.results[0]);
    if (node.call.name() == "reshape") {
      if (const MaybePlace before = reshaped(place, batch_, result, shape)) return before;
      refuse_position(node);
    }
    for (std::int64_t axis = 0; axis < std::ssize(shape); ++axis) {
      if (map.operands[operand][axis] != place.axis || shape[axis] == 1) continue;
      if (shape[axis] != result[place.axis]) refuse_position(node);
      return Place{axis, place.inner};
    }
    return {};
  }

  [[noreturn]] static void refuse_crossing(const Node& node) {
    static const std::set<std::string> time_first{"LSTM", "GRU", "RNN", "MultiheadAttention"};
    node.origin.refuse(
        fmt::format("works along the batch axis, so each example's result depends on the others{}",
                    time_first.contains(node.origin.type) ? "; it may need batch_first=True" : ""));
  }

  [[noreturn]] static void refuse_position(const Node& node) {
    node.origin.refuse(
        "treats an example by its place in the batch, which depends on the other examples");
  }

  /// Whether the node gives every entry along the batch's place the same treatment. A node that
  /// makes that axis out of another, as a concatenation does, does not.
  bool is_alike_along(const Node& node, const AxisMap& map, const Place& place) const {
    const std::string name = node.call.name();
    return name == "reshape" || name == "expand" || node.operands.empty() ||
           std::ranges::any_of(map.operands, [&](const Shape& axes) {
             return std::ranges::count(axes, place.axis) > 0;
           });
  }

  void rewrite(const Node& node, MaybePlace place, int depth) {
    if (depth > max_shared_depth)
      node.origin.refuse("ends a chain of over 500 operators on weights alone");
    const MaybePlace meeting = batch_ == 1 ? std::nullopt : place;
    const AxisMap map = axis_map(node, graph_);
    if (meeting && !is_alike_along(node, map, *meeting)) refuse_position(node);
    Node copy = node;
    for (std::size_t i = 0; i < node.operands.size(); ++i) {
      const ValueId id = node.operands[i];
      const MaybePlace own = reads_input_[id] ? places_[id]
                             : meeting        ? meeting_place(node, map, i, *meeting)
                                              : meeting;
      const Value& value = graph_.values[id];
      if (own && !reads_input_[id] && !value.node) {
        const bool counts = std::ranges::count(map.counters, i) > 0 &&
                            value.shape[own->axis] == batch_ * own->inner;
        if (value.parameter || !(counts || is_uniform(value.constant, *own))) refuse_position(node);
      }
      copy.operands[i] = rewritten(id, own, depth + 1);
    }
    std::vector<Value> results;
    results.reserve(node.results.size());
    for (const ValueId id : node.results) results.push_back(narrowed(id, place));
    const bool changes_nothing =
        node.call.name() == "reshape" && results[0].shape == result_.values[copy.operands[0]].shape;
    const std::vector<ValueId> made =
        changes_nothing ? copy.operands : result_.add(copy, results).results;
    for (std::size_t i = 0; i < node.results.size(); ++i) done_[{node.results[i], place}] = made[i];
  }

  /// [before, batch, after]
  Tensor by_example(const Tensor& tensor, const Place& place) const {
    return tensor.reshape({-1, batch_, place.inner * size_after(tensor.sizes().vec(), place.axis)});
  }

  bool is_uniform(const Tensor& constant, const Place& place) const {
    const Tensor all = by_example(constant, place);
    return all.equal(all.narrow(1, 0, 1).expand_as(all));
  }

  Value narrowed(ValueId id, const MaybePlace& place) const {
    Value value = graph_.values[id];
    if (!place) return value;
    value.shape.at(place->axis) /= batch_;
    if (value.constant.defined())
      value.constant = by_example(value.constant, *place).select(1, 0).clone().reshape(value.shape);
    return value;
  }

  /// The part of a value that belongs to one example, in the new graph.
  ValueId rewritten(ValueId id, const MaybePlace& place, int depth = 0) {
    if (!done_.contains({id, place})) {
      if (const auto& node = graph_.values[id].node) {
        rewrite(graph_.nodes[*node], place, depth);
      } else {
        done_[{id, place}] = result_.add(narrowed(id, place));
      }
    }
    return done_.at({id, place});
  }

  void add_output() {
    if (!reads_input_[graph_.output])
      refuse_key("model.file", "its output does not depend on its input");
    const MaybePlace& place = places_[graph_.output];
    const ValueId id = rewritten(graph_.output, place);
    Value output{result_.values[id].shape, result_.values[id].type};
    const std::int64_t axis = place ? place->axis : 0;
    if (output.shape.size() > 1 && output.shape[axis] == 1)
      output.shape.erase(output.shape.begin() + axis);
    if (output.shape.empty()) output.shape = {1};
    const Call call = make_call("reshape", {at::empty({}), output.shape});
    result_.output = result_.add({.call = call, .operands = {id}}, {output}).results[0];
  }

  const Graph& graph_;
  std::int64_t batch_;
  std::vector<MaybePlace> places_;  ///< For each value that reads an input.
  std::vector<bool> reads_input_;
  Graph result_;
  std::map<std::pair<ValueId, MaybePlace>, ValueId> done_;
};

}  // namespace

OneExample for_one_example(const Graph& batched, const Tensor& output) {
  return Rewriter(batched).run(output);
}

}  // namespace noisefloor::graph
