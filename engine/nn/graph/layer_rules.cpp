#include "engine/nn/graph/layer_rules.h"

namespace noisefloor::graph {
namespace {

/// A linear layer whose weight is stored as [inputs, outputs], as GPT-2 has it.
class TransposedLinear final : public Layer {
 public:
  explicit TransposedLinear(LayerBuilder& builder) : Layer(builder) {
    const Shape& shape = builder.input().shape;
    const auto outputs = builder.get<std::int64_t>("out_features");
    weight_ =
        builder.matrix("weight", {shape.back(), outputs}, {}, element_count(shape) / shape.back());
    if (builder.get<bool>("bias")) bias_ = builder.parameter("bias", {outputs}, {});
    builder.output().shape.back() = outputs;
  }

  Tensor forward(const Tensor& x, Pass& pass) const override {
    const Tensor input = x.contiguous();
    pass.save(*this, {input});
    return affine(input, weight_->value.t(), bias_);
  }

  Tensor backward(const Tensor& grad_output, Pass& pass) const override {
    const Tensor g = grad_output.contiguous();
    pass.record_outer(weight_, g, pass.take(*this)[0]);
    pass.record(bias_, g);
    return needs_input_gradient() ? product(g, weight_->value.t()) : Tensor();
  }

 private:
  const Parameter* weight_ = nullptr;
  const Parameter* bias_ = nullptr;
};

/// A layer as a user would list it, with the values that stand for its parameters.
struct Match {
  Json layer;
  std::map<std::string, std::optional<ValueId>> parameters;
  bool joins_first_axis = true;
  std::size_t input = 0;  ///< Among the node's operands.
  bool is_transposed = false;
};

std::map<std::string, std::optional<ValueId>> weight_and_bias(const Node& node) {
  return {{"weight", node.operand("weight")}, {"bias", node.operand("bias")}};
}

std::optional<Match> linear(const Node& node, const Graph& graph) {
  const Tensor weight = node.call.tensor("weight");
  if (weight.dim() != 2) return {};
  Match match{
      {{"type", "linear"}, {"out_features", weight.size(0)}, {"bias", !node.call["bias"].isNone()}},
      weight_and_bias(node),
      false};
  std::optional<ValueId>& source = match.parameters["weight"];
  while (const Node* turn = graph.made_by(source.value(), "permute")) {
    match.is_transposed = match.is_transposed != (turn->call.integers("dims")[0] == 1);
    source = turn->operands[0];
  }
  return match;
}

/// One number where a list has only one.
Json sizes(const Call& call, const char* argument) {
  if (call[argument].isString()) return call[argument].toStringRef();
  const Shape list = call.integers(argument);
  return list.empty() ? Json() : list.size() == 1 ? Json(list[0]) : Json(list);
}

std::optional<Match> convolution(const Node& node) {
  const Call& call = node.call;
  const Tensor weight = call.tensor("weight");
  if ((call["transposed"].isBool() && call["transposed"].toBool()) ||
      weight.dim() != call.self().dim())
    return {};
  return Match{{{"type", fmt::format("conv{}d", weight.dim() - 2)},
                {"out_channels", weight.size(0)},
                {"kernel_size", weight.sizes().slice(2).vec()},
                {"stride", sizes(call, "stride")},
                {"padding", sizes(call, "padding")},
                {"dilation", sizes(call, "dilation")},
                {"groups", call["groups"].toInt()},
                {"bias", !call["bias"].isNone()}},
               weight_and_bias(node)};
}

std::optional<Match> pooling(const Call& call) {
  if (!call["divisor_override"].isNone()) return {};
  Match match{{{"type", call.name()}, {"ceil_mode", call["ceil_mode"].toBool()}}};
  for (const char* key : {"kernel_size", "stride", "padding", "dilation"}) {
    if (!call[key].isNone()) match.layer[key] = sizes(call, key);
  }
  if (call["count_include_pad"].isBool())
    match.layer["count_include_pad"] = call["count_include_pad"].toBool();
  return match;
}

std::optional<Match> recurrence(const Node& node) {
  const Call& call = node.call;
  const Tensors weights = call["params"].toTensorVector();
  const bool has_biases = call["has_biases"].toBool();
  Match match{{{"type", call.name().starts_with("rnn") ? "rnn" : call.name()},
               {"hidden_size", weights.at(1).size(1)},
               {"bias", has_biases},
               {"bidirectional", call["bidirectional"].toBool()}}};
  if (call.name() == "rnn_relu") match.layer["nonlinearity"] = "relu";
  const std::size_t each = has_biases ? 4 : 2;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    const char* name = std::array{"weight_ih", "weight_hh", "bias_ih", "bias_hh"}.at(i % each);
    match.parameters[fmt::format("{}_l0{}", name, i < each ? "" : "_reverse")] =
        node.operands.at(node.index_of(weights[i]));
  }
  return match;
}

std::optional<Match> match_of(const Node& node, const Graph& graph) {
  const Call& call = node.call;
  const std::string name = call.name();
  const bool has_weight = !call["weight"].isNone();
  const bool has_bias = !call["bias"].isNone();
  if (name == "linear") return linear(node, graph);
  if (name == "convolution" || name == "conv1d" || name == "conv2d" || name == "conv3d")
    return convolution(node);
  if (name == "lstm" || name == "gru" || name.starts_with("rnn_")) return recurrence(node);
  if ((name.starts_with("max_pool") || name.starts_with("avg_pool")) && name.ends_with('d'))
    return pooling(call);
  if (name == "tanh") return Match{{{"type", "tanh"}}, {}, false};
  if (name == "embedding") {
    const std::int64_t padding = call["padding_idx"].toInt();
    return Match{{{"type", "embedding"},
                  {"num_embeddings", call.self().size(0)},
                  {"embedding_dim", call.self().size(1)},
                  {"padding_idx", padding < 0 ? Json() : Json(padding)}},
                 {{"weight", node.operands[0]}},
                 false,
                 1};
  }
  if (name == "layer_norm" && call.integers("normalized_shape").size() == 1 &&
      (has_weight || !has_bias)) {
    return Match{{{"type", name},
                  {"eps", call["eps"].toDouble()},
                  {"elementwise_affine", has_weight},
                  {"bias", has_bias}},
                 weight_and_bias(node),
                 false};
  }
  if (name == "group_norm" && has_weight == has_bias) {
    return Match{{{"type", name},
                  {"num_groups", call["num_groups"].toInt()},
                  {"eps", call["eps"].toDouble()},
                  {"affine", has_weight}},
                 weight_and_bias(node)};
  }
  return {};
}

}  // namespace

Parameter* Weights::find(ValueId value) {
  const Value& one = graph_.values[value];
  if (!one.parameter && !one.constant.defined()) return nullptr;
  Parameter*& found = found_[value];
  if (found != nullptr) return found;
  found = &layout_.parameters.emplace_back(
      Parameter{.shape = one.shape, .trainable = one.parameter.has_value()});
  if (one.parameter) found->names = graph_.parameters[*one.parameter].names;
  starts[found] = one.parameter           ? graph_.parameters[*one.parameter].start
                  : one.shape.size() == 1 ? one.constant.contiguous()
                                          : one.constant;
  return found;
}

std::optional<LayerRule> layer_for(const Node& node, const Graph& graph, Weights& weights) {
  const std::optional<Match> match = match_of(node, graph);
  if (!match) return {};
  const Value& input = graph.values[node.operands.at(match->input)];
  LayerRule rule{.input = node.operands[match->input], .joins_first_axis = match->joins_first_axis};
  TensorSpec spec{input.shape, /*is_tokens=*/match->input == 1, 0, input.needs_gradient};
  if (spec.shape.empty() || graph.values[node.results[0]].type != at::kFloat) return {};
  if (rule.joins_first_axis) spec.shape.erase(spec.shape.begin());
  if (std::ranges::any_of(match->parameters, [&](const auto& one) {
        return one.second && graph.values[*one.second].node;
      }))
    return {};

  LayerBuilder::Given given;
  for (const auto& [name, value] : match->parameters) {
    if (!value) continue;
    given[name] = weights.find(*value);
    if (given[name] == nullptr) return {};
    rule.parameters.push_back(given[name]);
  }
  const LayerType* listed = find_layer_type(match->layer["type"].get<std::string>());
  if (listed == nullptr) return {};
  LayerType type = *listed;
  if (match->is_transposed) type.make = maker<TransposedLinear>();
  try {
    rule.layer = LayerBuilder::build_on(type, match->layer, spec, given, rule.layout);
  } catch (const InputError&) {
    // What a layer does not take, the dispatcher does.
    return {};
  }
  if (rule.joins_first_axis) rule.layout.values_per_example *= input.shape[0];
  return rule;
}

}  // namespace noisefloor::graph
