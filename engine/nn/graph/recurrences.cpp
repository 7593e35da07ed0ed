#include "engine/nn/graph/decompositions.h"

// LSTM, GRU and RNN. A stack is traced level by level, with the batch first. A level that starts
// from zeros is one node, which a recurrent layer runs; any other is written out step by step.
namespace noisefloor::graph {
namespace {

/// weight_ih and weight_hh; then bias_ih and bias_hh if there are biases; then any weight_hr.
struct CellWeights {
  Tensors all;
  bool has_biases;

  IValue bias(std::size_t i) const { return has_biases ? IValue(all.at(2 + i)) : IValue(); }
  bool projects() const { return all.size() % 2 == 1; }
};

/// The hidden state, and for an LSTM the cell state.
using State = Tensors;

State next_state(Tracer& t, const std::string& kind, const Tensor& from_input, const State& state,
                 const CellWeights& weights) {
  const Tensor from_hidden = t("linear", {state.at(0), weights.all.at(1), weights.bias(1)});
  if (kind.starts_with("rnn")) return {t(kind.substr(4), {t.add(from_input, from_hidden)})};
  const std::int64_t width = from_hidden.size(-1) / (kind == "gru" ? 3 : 4);
  const auto gate = [&](const Tensor& all, std::int64_t i) {
    return t.narrow(all, -1, i * width, width);
  };
  if (kind == "gru") {
    const auto opening = [&](std::int64_t i) {
      return t("sigmoid", {t.add(gate(from_input, i), gate(from_hidden, i))});
    };
    const Tensor candidate =
        t("tanh", {t.add(gate(from_input, 2), t.mul(opening(0), gate(from_hidden, 2)))});
    return {t.add(candidate, t.mul(opening(1), t("sub.Tensor", {state[0], candidate})))};
  }
  const Tensor sum = t.add(from_input, from_hidden);
  const auto opening = [&](std::int64_t i) { return t("sigmoid", {gate(sum, i)}); };
  const Tensor memory =
      t.add(t.mul(opening(1), state.at(1)), t.mul(opening(0), t("tanh", {gate(sum, 2)})));
  const Tensor hidden = t.mul(opening(3), t("tanh", {memory}));
  return {weights.projects() ? t("linear", {hidden, weights.all.back()}) : hidden, memory};
}

/// Returns the hidden state at each position, and leaves the last state in `state`.
Tensor step_by_step(Tracer& t, const std::string& kind, const Tensor& x, State& state,
                    const CellWeights& weights, bool is_reversed) {
  const Tensor from_input = t("linear", {x, weights.all.at(0), weights.bias(0)});
  Tensors outputs(x.size(1));
  for (std::int64_t i = 0; i < x.size(1); ++i) {
    const std::int64_t time = is_reversed ? x.size(1) - 1 - i : i;
    state = next_state(t, kind, t.select(from_input, 1, time), state, weights);
    outputs[time] = state[0];
  }
  return t("stack", {outputs, 1});
}

Tensor as_one_node(Tracer& t, const Call& call, const Tensor& x, const Tensors& first,
                   const Tensors& weights) {
  const Call level{call.op,
                   {x, call.name() == "lstm" ? IValue(first) : IValue(first.at(0)), weights,
                    call["has_biases"], 1, 0.0, false, call["bidirectional"], true}};
  return t.record_as(level, level.run().at(0));
}

}  // namespace

Tensors trace_recurrence(Tracer& t, const Call& call) {
  if (call["batch_first"].isNone())
    t.origin.refuse(
        "takes a packed sequence, whose layout depends on the whole batch; pass it padded");
  const std::string kind = call.name();
  const Tensors first = kind == "lstm" ? call["hx"].toTensorVector() : Tensors{call.tensor("hx")};
  const Tensors weights = call["params"].toTensorVector();
  const std::int64_t levels = call["num_layers"].toInt();
  const std::int64_t directions = call["bidirectional"].toBool() ? 2 : 1;
  if (levels < 1 || levels > std::ssize(weights) ||
      std::ssize(weights) % (levels * directions) != 0)
    t.origin.refuse("has weights that do not fit its layers");
  const std::int64_t each = std::ssize(weights) / (levels * directions);
  const auto weights_from = [&](std::int64_t cell, std::int64_t cells) {
    return Tensors(weights.begin() + cell * each, weights.begin() + (cell + cells) * each);
  };
  const bool is_plain =
      each % 2 == 0 && !(kind == "lstm" && t.needs_last_result) &&
      std::ranges::all_of(
          first,
          [&](const Tensor& one) { return t.is_constant(one) && !one.any().item<bool>(); }) &&
      std::ranges::all_of(
          weights, [&](const Tensor& one) { return t.is_constant(one) || t.is_parameter(one); });

  const bool is_batch_first = call["batch_first"].toBool();
  Tensor x = is_batch_first ? call.self() : t.transpose(call.self(), 0, 1);
  std::vector<Tensors> last(is_plain ? 1 : first.size());
  for (std::int64_t cell = 0; cell < levels * directions; cell += directions) {
    if (cell > 0 && call["train"].toBool()) x = t.dropout(x, call["dropout"].toDouble());
    if (is_plain) {
      const Tensor zeros = first.at(0).narrow(0, cell, directions);
      x = as_one_node(t, call, x, {zeros, zeros}, weights_from(cell, directions));
      for (std::int64_t side = 0; side < directions; ++side) {
        const Tensor end = t.select(x, 1, side == 0 ? -1 : 0);
        last[0].push_back(directions == 1 ? end
                                          : t.narrow(end, 1, side * zeros.size(2), zeros.size(2)));
      }
      continue;
    }
    Tensors sides;
    for (std::int64_t side = 0; side < directions; ++side) {
      State state;
      for (const Tensor& part : first) state.push_back(t.select(part, 0, cell + side));
      sides.push_back(step_by_step(t, kind, x, state,
                                   {weights_from(cell + side, 1), call["has_biases"].toBool()},
                                   side == 1));
      for (std::size_t i = 0; i < last.size(); ++i) last[i].push_back(state.at(i));
    }
    x = t("cat", {sides, 2});
  }
  Tensors results{is_batch_first ? x : t.transpose(x, 0, 1)};
  for (const Tensors& states : last) results.push_back(t("stack", {states, 0}));
  return results;
}

Tensors trace_recurrent_cell(Tracer& t, const Call& call) {
  const std::string kind = call.name().substr(0, call.name().rfind('_'));
  const CellWeights weights{
      {call.tensor("w_ih"), call.tensor("w_hh"), call.tensor("b_ih"), call.tensor("b_hh")},
      !call["b_ih"].isNone()};
  return next_state(t, kind, t("linear", {call.self(), weights.all[0], weights.bias(0)}),
                    kind == "lstm" ? call["hx"].toTensorVector() : State{call.tensor("hx")},
                    weights);
}

}  // namespace noisefloor::graph
