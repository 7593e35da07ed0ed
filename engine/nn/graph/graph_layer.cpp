#include "engine/nn/graph/graph_layer.h"

#include <set>

#include "engine/nn/graph/backward_rule.h"

namespace noisefloor::graph {
namespace {

/// A random stream's part has 24 bits, and each node takes one for each copy of a record.
constexpr std::int64_t max_random_nodes = (1 << 24) / max_copies;

Tensors run(const Step& step, const Tensors& operands, std::int64_t examples, Pass& pass) {
  try {
    return step.run(operands, examples, pass);
  } catch (const c10::IndexError&) {
    step.origin.refuse("gets an index from a record that is out of its range");
  }
}

/// Turns the nodes into steps, and describes them in a layout.
class Planner {
 public:
  Planner(const Graph& graph, ModelLayout& layout)
      : weights(graph, layout), graph_(graph), layout_(layout) {
    for (const Node& node : graph.nodes) rules_.push_back(layer_for(node, graph, weights));
    find_needed();
    for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
      const std::size_t first = steps.size();
      if (is_needed_[i]) add(graph.nodes[i], rules_[i]);
      for (Step& step : std::span(steps).subspan(first)) step.origin = graph.nodes[i].origin;
    }
  }

  Weights weights;
  std::vector<Step> steps;
  std::vector<std::unique_ptr<Layer>> layers;

 private:
  static bool is_part(const Node& node) {
    return node.call.name() == "slice" || node.call.name() == "select";
  }

  /// A layer reads its parameters itself, so a node that only transposes one is not needed.
  void find_needed() {
    is_needed_.resize(graph_.nodes.size());
    const auto need = [&](ValueId id) {
      if (const auto& node = graph_.values[id].node) is_needed_[*node] = true;
    };
    need(graph_.output);
    for (std::size_t i = is_needed_.size(); i-- > 0;) {
      const Node& node = graph_.nodes[i];
      if (!is_needed_[i]) continue;
      const std::optional<LayerRule>& rule = rules_[i];
      std::ranges::for_each(rule ? std::vector{rule->input} : node.operands, need);
      if (is_part(node)) parts_[{node.operands[0], node.call["dim"].toInt()}].push_back(&node);
    }
  }

  /// Puts a parameter in the group of the module that holds it.
  void describe(const Parameter* used, const Node& node, const std::string& method) {
    if (!trains(used)) return;
    const std::string& full = used->names.at(0);
    const std::string name = full.substr(0, full.rfind('.'));
    const auto [entry, is_new] = groups_.try_emplace(name, layout_.groups.size());
    if (is_new) {
      layout_.groups.push_back(name);
      layout_.summaries.push_back({.name = name,
                                   .type = node.origin.type,
                                   .output = graph_.values[node.results[0]].shape,
                                   .trains = true,
                                   .norm_method = method});
    }
    LayerSummary& summary = layout_.summaries[entry->second];
    if (summary.norm_method != method) summary.norm_method = "mixed";
    if (const auto [first, is_first] = first_uses_.try_emplace(used, node.call.name()); !is_first) {
      if (std::exchange(first->second, "") == "embedding" && node.call.name() == "linear" &&
          summary.norm_method == "ghost")
        return;
      // Otherwise the gradients of a weight that is used twice are formed and added.
      layout_.values_per_example += 3 * used->size();
      summary.norm_method = "explicit";
      return;
    }
    summary.parameters += used->size();
    std::ranges::find(layout_.parameters, used, [](const Parameter& one) { return &one; })->group =
        static_cast<int>(entry->second);
  }

  void add(const Node& node, std::optional<LayerRule>& rule) {
    if (made_.contains(node.results[0])) return;
    for (const ValueId id : rule ? std::vector{rule->input} : node.operands) {
      if (!graph_.values[id].parameter || !made_.insert(id).second) continue;
      const Parameter* parameter = weights.find(id);
      describe(parameter, node, "explicit");
      layout_.values_per_example += parameter->size();
      steps.push_back(parameter_step(id, *parameter));
    }
    if (rule) {
      for (const Parameter* parameter : rule->parameters)
        describe(parameter, node, rule->layout.summaries[0].norm_method);
      layout_.values_per_example += rule->layout.values_per_example;
      layout_.is_sequential = layout_.is_sequential || rule->layout.is_sequential;
      steps.push_back(layer_step(node, graph_, *rule));
      layers.push_back(std::move(rule->layer));
      return;
    }
    const std::string name = node.call.name();
    if (name == "lstm" || name == "gru" || name.starts_with("rnn_"))
      node.origin.refuse("has weights or sizes that are not supported");
    if (is_random(node) && ++random_nodes_ >= max_random_nodes)
      node.origin.refuse("is one of over 65,000 that draw random values");
    std::optional<Step> split;
    if (is_part(node) && graph_.values[node.operands[0]].needs_gradient) {
      if (auto& parts = parts_[{node.operands[0], node.call["dim"].toInt()}]; parts.size() > 1)
        split = split_step(std::exchange(parts, {}), graph_);
    }
    steps.push_back(split ? *split : operator_step(node, graph_, random_nodes_));
    made_.insert(steps.back().results.begin(), steps.back().results.end());
    if (!is_part(node) && name != "reshape" && name != "permute" && name != "expand")
      layout_.values_per_example += element_count(graph_.values[node.results[0]].shape);
  }

  const Graph& graph_;
  ModelLayout& layout_;
  std::vector<std::optional<LayerRule>> rules_;
  std::vector<bool> is_needed_;
  /// The slices and selections of each value along each axis.
  std::map<std::pair<ValueId, std::int64_t>, std::vector<const Node*>> parts_;
  std::set<ValueId> made_;
  std::map<const Parameter*, std::string> first_uses_;  ///< The operator, until a second use.
  std::map<std::string, std::size_t> groups_;
  std::int64_t random_nodes_ = 0;
};

}  // namespace

GraphLayer::GraphLayer(const Graph& graph, ModelLayout& layout)
    : Layer(/*runs_backward=*/true),
      input_ids_(graph.inputs),
      output_(graph.output),
      constants_(graph.values.size()) {
  for (const ValueId id : graph.inputs) inputs_.push_back(graph.values[id]);
  Planner planner(graph, layout);
  layout.is_built_in = false;
  steps_ = std::move(planner.steps);
  layers_ = std::move(planner.layers);
  starts_ = std::move(planner.weights.starts);
  last_read_by_.resize(steps_.size());
  std::set<ValueId> read_later{output_};
  for (std::size_t i = steps_.size(); i-- > 0;) {
    for (const ValueId id : steps_[i].operands) {
      constants_[id] = graph.values[id].constant;
      if (read_later.insert(id).second) last_read_by_[i].push_back(id);
    }
  }
}

void GraphLayer::prepare(at::Device device) {
  for (const auto& layer : layers_) layer->prepare(device);
  for (Tensor& constant : constants_) {
    if (constant.defined() && !constant.unsafeGetTensorImpl()->is_wrapped_number())
      constant = constant.to(device);
  }
}

Tensor GraphLayer::forward(const Tensor& x, Pass& pass) const {
  const std::int64_t examples = x.size(0);
  Tensors values = constants_;
  const Tensor records = x.reshape({examples, -1});
  for (std::int64_t start = 0, i = 0; const Value& input : inputs_) {
    Shape shape = input.shape;
    shape.insert(shape.begin(), examples);
    values[input_ids_[i++]] =
        records.narrow(1, start, element_count(input.shape)).to(input.type).reshape(shape);
    start += element_count(input.shape);
  }
  Tensors operands;
  for (std::size_t i = 0; i < steps_.size(); ++i) {
    const Step& step = steps_[i];
    for (const ValueId id : step.operands) operands.push_back(values[id]);
    const Tensors results = run(step, operands, examples, pass);
    operands.clear();
    for (std::size_t k = 0; k < step.results.size(); ++k) values[step.results[k]] = results.at(k);
    for (const ValueId id : last_read_by_[i]) values[id].reset();
  }
  pass.save(*this, {values[output_]});
  return values[output_].detach();
}

Tensor GraphLayer::backward(const Tensor& grad_output, Pass& pass) const {
  run_backward(pass.take(*this)[0], grad_output);
  return {};
}

}  // namespace noisefloor::graph
