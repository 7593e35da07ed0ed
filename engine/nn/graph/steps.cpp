#include "engine/nn/graph/steps.h"

#include <numbers>
#include <set>

#include "engine/nn/graph/backward_rule.h"
#include "engine/nn/layers/dropout.h"

namespace noisefloor::graph {
namespace {

using Run = decltype(Step::run);

Shape with_examples(std::int64_t examples, Shape shape) {
  shape.insert(shape.begin(), examples);
  return shape;
}

/// A constant is given an axis of examples too.
Tensor for_each(const Tensor& x, const Value& value, std::int64_t examples) {
  return value.constant.defined() ? x.expand(with_examples(examples, value.shape)) : x;
}

/// The shape with 1s before it, up to `rank` axes.
Shape padded(Shape shape, std::size_t rank) {
  shape.insert(shape.begin(), rank - shape.size(), 1);
  return shape;
}

Run random_run(const Node& node, const Graph& graph, std::int64_t stream) {
  const Shape shape = graph.values[node.results[0]].shape;
  if (node.call.name() == "dropout") {
    return [=, p = node.call["p"].toDouble(), value = graph.values[node.operands[0]]](
               const Tensors& operands, std::int64_t examples, Pass& pass) -> Tensors {
      const Tensor x = for_each(operands[0], value, examples);
      return {masked(x, dropout_mask(x, p, stream, pass))};
    };
  }
  return [=, is_normal = node.call.name() == "randn"](
             const Tensors& operands, std::int64_t examples, Pass& pass) -> Tensors {
    const Tensor uniform = pass.training()
                               ? pass.draw().uniform(Purpose::dropout, stream, element_count(shape))
                               : at::full({examples, element_count(shape)}, 0.5,
                                          operands[0].options().dtype(at::kFloat));
    constexpr double most = 1 - 0x1p-23;
    if (is_normal) uniform.mul_(2).sub_(1).clamp_(-most, most).erfinv_().mul_(std::numbers::sqrt2);
    return {uniform.view(with_examples(examples, shape))};
  };
}

Run view_run(const Node& node, const Graph& graph) {
  const std::string name = node.call.name();
  const Shape shape = graph.values[node.results[0]].shape;
  if (name == "reshape") {
    return [=](const Tensors& x, std::int64_t n, Pass&) -> Tensors {
      return {x[0].reshape(with_examples(n, shape))};
    };
  }
  if (name == "expand") {
    return [=, from = padded(node.call.self().sizes().vec(), shape.size())](
               const Tensors& x, std::int64_t n, Pass&) -> Tensors {
      return {x[0].reshape(with_examples(n, from)).expand(with_examples(n, shape))};
    };
  }
  if (name != "permute") return {};
  Shape order{0};
  for (const std::int64_t axis : node.call.integers("dims")) order.push_back(axis + 1);
  return [=](const Tensors& x, std::int64_t, Pass&) -> Tensors { return {x[0].permute(order)}; };
}

/// These need only have their axis moved up by one. That is quicker than vmap, whose own form of
/// select_scatter also has a wrong gradient.
Run shifted_run(const Node& node, const Graph& graph) {
  static const std::set<std::string> names{"select", "slice", "select_scatter", "slice_scatter",
                                           "cat",    "stack", "softmax"};
  if (!names.contains(node.call.name()) || node.call.operands().at(0).dim() == 0) return {};
  Call call = node.call;
  IValue& axis = call.arguments.at(call.op.schema().argumentIndexWithName("dim").value());
  if (axis.toInt() >= 0) axis = axis.toInt() + 1;
  std::vector<Value> values;
  values.reserve(node.operands.size());
  for (const ValueId id : node.operands) values.push_back(graph.values[id]);
  return [=](Tensors operands, std::int64_t examples, Pass&) {
    for (std::size_t i = 0; i < values.size(); ++i)
      operands[i] = for_each(operands[i], values[i], examples);
    return call.with(operands).run();
  };
}

/// A lookup in a table that is computed. vmap's own form joins the examples' tables into one, where
/// padding_idx is wrong, and an id past the end would reach the next example's table.
Run lookup_run(const Node& node, const Graph& graph) {
  return [table = graph.values[node.operands[0]], ids = graph.values[node.operands[1]],
          shape = graph.values[node.results[0]].shape, padding = node.call["padding_idx"].toInt()](
             const Tensors& operands, std::int64_t examples, Pass&) -> Tensors {
    const Tensor places =
        for_each(operands[1], ids, examples).to(at::kLong).reshape({examples, -1, 1});
    Tensor rows = for_each(operands[0], table, examples)
                      .gather(1, places.expand({-1, -1, table.shape.at(1)}));
    if (padding >= 0) rows = at::where(places == padding, rows.detach(), rows);
    return {rows.reshape(with_examples(examples, shape))};
  };
}

/// A product of each example's own matrices, as attention has, by the engine's kernel.
Tensors matrix_products(const Tensors& operands, std::int64_t /*examples*/, Pass& /*pass*/) {
  const std::array needs{operands[0].requires_grad(), operands[1].requires_grad()};
  if (!needs[0] && !needs[1]) return {product(operands[0], operands[1])};
  const auto kept = std::make_shared<Tensors>();
  return {with_backward_rule(
      operands,
      [&](const Tensors& plain) {
        // The kernel copies a tensor whose leading axes it cannot join, so that is done only once.
        for (const Tensor& one : plain) {
          const bool is_turned = one.stride(-1) != 1;
          kept->push_back(is_turned ? one.mT().contiguous().mT() : one.contiguous());
        }
        return product((*kept)[0], (*kept)[1]);
      },
      [=](const Tensor& gradient) -> Tensors {
        const Tensor g = gradient.contiguous();
        const Tensor& a = (*kept)[0];
        const Tensor& b = (*kept)[1];
        return {needs[0] ? product(g, b.mT()) : Tensor(), !needs[1] ? Tensor()
                                                          : b.stride(-1) != 1
                                                              ? product(g.mT(), a).mT()
                                                              : product(a.mT(), g)};
      })};
}

bool are_stacks_of_matrices(const Value& a, const Value& b) {
  return !a.constant.defined() && !b.constant.defined() && a.type == at::kFloat &&
         a.shape.size() >= 2 && a.shape.size() == b.shape.size() &&
         std::equal(a.shape.begin(), a.shape.end() - 2, b.shape.begin());
}

}  // namespace

Step parameter_step(ValueId value, const Parameter& parameter) {
  return {{}, {value}, [&parameter](const Tensors&, std::int64_t examples, Pass& pass) -> Tensors {
            const auto copies = [&](const Tensors&) {
              return parameter.to_pytorch(parameter.value)
                  .expand(with_examples(examples, parameter.shape));
            };
            if (!pass.training()) return {copies({})};
            return {with_backward_rule({}, copies, [&parameter, &pass](const Tensor& g) {
              pass.record(&parameter,
                          (parameter.channels_last ? g.movedim(2, -1) : g).contiguous());
              return Tensors();
            })};
          }};
}

Step layer_step(const Node& node, const Graph& graph, const LayerRule& rule) {
  const Value& input = graph.values[rule.input];
  const Value& result = graph.values[node.results[0]];
  const auto run = [layer = rule.layer.get(), joins = rule.joins_first_axis, input, result](
                       const Tensors& operands, std::int64_t examples, Pass& pass) -> Tensors {
    const auto joined = [joins](const Tensor& x) { return joins ? x.flatten(0, 1) : x; };
    const auto parted = [joins, examples](const Tensor& x) {
      return joins && x.defined() ? x.unflatten(0, {examples, -1}) : x;
    };
    const auto forward = [&](const Tensors& x) {
      return parted(
          layer->forward(joined(x[0].is_floating_point() ? x[0] : x[0].to(at::kLong)), pass));
    };
    const Tensors x{for_each(operands[0], input, examples)};
    if (!pass.training() || !layer->runs_backward()) return {forward(x)};
    return {with_backward_rule(x, forward, [=, &pass](const Tensor& g) -> Tensors {
      const Tensor gradient = layer->backward(joined(g), pass);
      return {layer->needs_input_gradient() ? parted(gradient) : Tensor()};
    })};
  };
  return {{rule.input}, {node.results[0]}, run};
}

std::optional<Step> split_step(const std::vector<const Node*>& parts, const Graph& graph) {
  const Call& first = parts.at(0)->call;
  const std::int64_t axis = first["dim"].toInt();
  std::multimap<std::int64_t, const Node*> by_start;
  for (const Node* part : parts)
    by_start.emplace(part->call[part->call.name() == "select" ? "index" : "start"].toInt(), part);
  Step step{parts[0]->operands};
  Shape lengths;
  std::vector<bool> are_selections;
  std::int64_t end = 0;
  // Each part comes after a gap, which may be empty.
  for (const auto& [start, part] : by_start) {
    const bool is_selection = part->call.name() == "select";
    if (start < end || (!is_selection && part->call["step"].toInt() != 1)) return {};
    lengths.push_back(start - end);
    lengths.push_back(is_selection ? 1 : graph.values[part->results[0]].shape.at(axis));
    end = start + lengths.back();
    are_selections.push_back(is_selection);
    step.results.push_back(part->results[0]);
  }
  lengths.push_back(first.self().size(axis) - end);
  step.run = [=](const Tensors& x, std::int64_t, Pass&) {
    const Tensors pieces = x[0].split_with_sizes(lengths, axis + 1);
    Tensors results;
    for (std::size_t i = 0; i < are_selections.size(); ++i)
      results.push_back(are_selections[i] ? pieces[2 * i + 1].squeeze(axis + 1)
                                          : pieces[2 * i + 1]);
    return results;
  };
  return step;
}

bool is_random(const Node& node) {
  const std::string name = node.call.name();
  return name == "dropout" || name == "rand" || name == "randn";
}

Step operator_step(const Node& node, const Graph& graph, std::int64_t stream) {
  Step step{node.operands, node.results};
  if (is_random(node)) {
    // An input tells the device.
    if (step.operands.empty()) step.operands = {graph.inputs.at(0)};
    step.run = random_run(node, graph, stream);
  } else if (node.call.name() == "matmul" &&
             are_stacks_of_matrices(graph.values[node.operands[0]],
                                    graph.values[node.operands[1]])) {
    step.run = matrix_products;
  } else if (node.call.name() == "embedding") {
    step.run = lookup_run(node, graph);
  } else {
    step.run = view_run(node, graph);
  }
  if (!step.run) step.run = shifted_run(node, graph);
  if (step.run) return step;

  std::vector<bool> have_examples;
  // Broadcasting alone keeps the examples apart, if every tensor that has them has the result's
  // rank.
  bool broadcasts = node.call.op.hasTag(at::Tag::pointwise);
  const std::size_t rank = graph.values[node.results[0]].shape.size();
  for (const ValueId id : node.operands) {
    have_examples.push_back(!graph.values[id].constant.defined());
    broadcasts =
        broadcasts && rank > 0 && (!have_examples.back() || graph.values[id].shape.size() == rank);
  }
  step.run = [call = node.call, have_examples, broadcasts](const Tensors& operands, std::int64_t,
                                                           Pass&) {
    return broadcasts ? call.with(operands).run() : call.with(operands).run_for_each(have_examples);
  };
  return step;
}

}  // namespace noisefloor::graph
