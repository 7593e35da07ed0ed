#include <ATen/ops/sigmoid_backward.h>
#include <ATen/ops/tanh_backward.h>
#include <ATen/ops/threshold_backward.h>

#include "engine/compute/kernels/dispatch.h"
#include "engine/compute/kernels/fused_layers.h"
#include "engine/nn/layers/dropout.h"
#include "engine/nn/layers/layer.h"

namespace noisefloor {
namespace {

struct CellState {
  Tensor hidden;
  Tensor memory;  ///< An LSTM's cell state c.
};

/// One time step of a recurrent layer, forward and backward, with PyTorch's order of gates.
class RecurrentCell {
 public:
  virtual ~RecurrentCell() = default;

  virtual std::int64_t gates() const = 0;
  virtual bool has_memory() const { return false; }
  /// Whether only the sum of the two products matters, so that they have one gradient.
  virtual bool adds_products() const { return true; }

  /// `from_input` is x·W_ihᵀ + b_ih and `from_hidden` is h·W_hhᵀ + b_hh; a cell that adds them gets
  /// their sum as `from_input` and nothing else. It may overwrite both, and leaves in `kept` what
  /// backward needs.
  virtual CellState forward(const Tensor& from_input, const Tensor& from_hidden,
                            const CellState& before, std::vector<Tensor>& kept) const = 0;

  /// Writes the two products' gradients. Returns the gradient of `before` by every path but
  /// `from_hidden`; a part of it is undefined where there is no such path.
  virtual CellState backward(const CellState& grad_after, std::span<const Tensor> kept,
                             const Tensor& grad_from_input,
                             const Tensor& grad_from_hidden) const = 0;
};

class PlainCell final : public RecurrentCell {
 public:
  explicit PlainCell(bool is_relu) noexcept : is_relu_(is_relu) {}

  std::int64_t gates() const override { return 1; }

  CellState forward(const Tensor& sum, const Tensor& /*from_hidden*/, const CellState& /*before*/,
                    std::vector<Tensor>& kept) const override {
    return {kept.emplace_back(is_relu_ ? sum.relu() : fast_tanh(sum))};
  }

  CellState backward(const CellState& grad_after, std::span<const Tensor> kept,
                     const Tensor& grad_sum, const Tensor& /*grad_from_hidden*/) const override {
    grad_sum.copy_(is_relu_ ? at::threshold_backward(grad_after.hidden, kept[0], 0)
                            : at::tanh_backward(grad_after.hidden, kept[0]));
    return {};
  }

 private:
  bool is_relu_;
};

class GruCell final : public RecurrentCell {
 public:
  std::int64_t gates() const override { return 3; }
  bool adds_products() const override { return false; }

  CellState forward(const Tensor& from_input, const Tensor& from_hidden, const CellState& before,
                    std::vector<Tensor>& kept) const override {
    const auto x = from_input.chunk(3, 1);
    const auto h = from_hidden.chunk(3, 1);
    const Tensor reset = (x[0] + h[0]).sigmoid_();
    const Tensor update = (x[1] + h[1]).sigmoid_();
    const Tensor candidate = fast_tanh(x[2].addcmul(reset, h[2]));
    const Tensor distance = before.hidden - candidate;
    kept.insert(kept.end(), {reset, update, candidate, distance, h[2]});
    return {candidate.addcmul(update, distance)};
  }

  CellState backward(const CellState& grad_after, std::span<const Tensor> kept,
                     const Tensor& grad_from_input, const Tensor& grad_from_hidden) const override {
    const Tensor& g = grad_after.hidden;
    auto x = grad_from_input.chunk(3, 1);
    const Tensor carried = g * kept[1];
    at::tanh_backward_out(x[2], g - carried, kept[2]);
    at::sigmoid_backward_out(x[1], g * kept[3], kept[1]);
    at::sigmoid_backward_out(x[0], x[2] * kept[4], kept[0]);
    grad_from_hidden.copy_(grad_from_input).chunk(3, 1)[2].mul_(kept[0]);
    return {carried};
  }
};

class LstmCell final : public RecurrentCell {
 public:
  std::int64_t gates() const override { return 4; }
  bool has_memory() const override { return true; }

  CellState forward(const Tensor& sum, const Tensor& /*from_hidden*/, const CellState& before,
                    std::vector<Tensor>& kept) const override {
    if (uses_simd(sum)) {
      FusedLstm step{sum, before.memory};
      const auto [hidden, memory] = step.forward();
      kept.insert(kept.end(), {sum, before.memory, step.tanh_memory});
      return {hidden, memory};
    }
    // One sigmoid over all four gates is quicker than three over their slices.
    const auto gate = sum.chunk(4, 1);
    const Tensor candidate = fast_tanh(gate[2]);
    sum.sigmoid_();
    const Tensor memory = (gate[1] * before.memory).addcmul_(gate[0], candidate);
    const Tensor tanh_memory = fast_tanh(memory);
    kept.insert(kept.end(), {gate[0], gate[1], candidate, gate[3], before.memory, tanh_memory});
    return {gate[3] * tanh_memory, memory};
  }

  CellState backward(const CellState& grad_after, std::span<const Tensor> kept,
                     const Tensor& grad_sum, const Tensor& /*grad_from_hidden*/) const override {
    if (uses_simd(grad_sum))
      return {{},
              FusedLstm{kept[0], kept[1], kept[2]}.backward(grad_after.hidden, grad_after.memory,
                                                            grad_sum)};
    const Tensor& input_gate = kept[0];
    const Tensor& forget_gate = kept[1];
    const Tensor& candidate = kept[2];
    const Tensor& output_gate = kept[3];
    const Tensor& tanh_memory = kept[5];
    auto grad = grad_sum.chunk(4, 1);
    const Tensor grad_memory =
        at::tanh_backward(grad_after.hidden * output_gate, tanh_memory).add_(grad_after.memory);
    at::sigmoid_backward_out(grad[0], grad_memory * candidate, input_gate);
    at::sigmoid_backward_out(grad[1], grad_memory * kept[4], forget_gate);
    at::tanh_backward_out(grad[2], grad_memory * input_gate, candidate);
    at::sigmoid_backward_out(grad[3], grad_after.hidden * tanh_memory, output_gate);
    return {{}, grad_memory.mul_(forget_gate)};
  }
};

const PlainCell tanh_cell(false);
const PlainCell relu_cell(true);
const GruCell gru_cell;
const LstmCell lstm_cell;

Tensor batch_first(const Tensor& time_first) { return time_first.transpose(0, 1).contiguous(); }

/// One layer of a stack, in one direction. Its tensors have time first. Each of its two weights
/// acts as a linear layer over the time steps, so Pass::record_outer gives its norms.
class RecurrentDirection final : public Layer {
 public:
  RecurrentDirection(LayerBuilder& builder, const RecurrentCell& cell, std::int64_t inputs,
                     const std::string& suffix, bool is_reversed)
      : Layer(builder),
        cell_(cell),
        hidden_(builder.get<std::int64_t>("hidden_size")),
        is_reversed_(is_reversed),
        is_masked_(builder.input().masked_length > 0) {
    const std::int64_t length = builder.input().shape[0];
    const std::int64_t outputs = cell.gates() * hidden_;
    const Start start = Start::for_fan_in(hidden_);
    input_weight_ = builder.matrix("weight_ih" + suffix, {outputs, inputs}, start, length);
    hidden_weight_ = builder.matrix("weight_hh" + suffix, {outputs, hidden_}, start, length);
    if (builder.get<bool>("bias")) {
      input_bias_ = builder.parameter("bias_ih" + suffix, {outputs}, start);
      hidden_bias_ = builder.parameter("bias_hh" + suffix, {outputs}, start);
    }
    builder.count_memory(length * (2 * outputs + 6 * hidden_ + 2 * inputs));
    builder.count_as_sequential();
  }

  Tensor forward(const Tensor& x, Pass& pass) const override {
    Tensor bias = input_bias_ != nullptr ? input_bias_->value : Tensor();
    if (cell_.adds_products() && bias.defined()) bias = bias + hidden_bias_->value;
    const Tensor from_input = product(x, input_weight_->value.t(), bias);
    RepeatedFactor weight(hidden_weight_->value.t());
    const Tensor zeros = at::zeros({x.size(1), hidden_}, x.options());
    CellState state{zeros, cell_.has_memory() ? zeros : Tensor()};
    std::vector<Tensor> before(x.size(0));
    std::vector<Tensor> after(x.size(0));
    std::vector<Tensor> kept;
    for (std::int64_t i = 0; i < x.size(0); ++i) {
      const std::int64_t t = time_of(i, x);
      before[t] = state.hidden;
      const CellState next =
          cell_.adds_products()
              ? cell_.forward(
                    i == 0 ? from_input[t] : weight.add_product(from_input[t], state.hidden), {},
                    state, kept)
              : cell_.forward(from_input[t],
                              affine(state.hidden, hidden_weight_->value, hidden_bias_), state,
                              kept);
      // The state passes over padding unchanged, as it does with a packed sequence.
      state = is_masked_ ? blend(pass, t, next, state) : next;
      after[t] = state.hidden;
    }
    if (pass.training()) kept.insert(kept.end(), {at::stack(before, 1), x});
    pass.save(*this, std::move(kept));
    return without_padding(at::stack(after), pass);
  }

  Tensor backward(const Tensor& grad_output, Pass& pass) const override {
    const auto saved = pass.take(*this);
    const Tensor& x = saved.back();
    const std::size_t kept_each = (saved.size() - 2) / x.size(0);
    const Tensor g = without_padding(grad_output, pass);
    // These two have the examples first, as Pass::record_outer needs.
    const Tensor grad_from_input =
        at::empty({x.size(1), x.size(0), cell_.gates() * hidden_}, x.options());
    const Tensor grad_from_hidden =
        cell_.adds_products() ? grad_from_input : at::empty_like(grad_from_input);
    const Tensor zeros = at::zeros({x.size(1), hidden_}, x.options());
    const CellState zero_state{zeros, cell_.has_memory() ? zeros : Tensor()};
    CellState grad = zero_state;
    RepeatedFactor weight(hidden_weight_->value);
    for (std::int64_t i = x.size(0); i-- > 0;) {
      const std::int64_t t = time_of(i, x);
      grad.hidden = grad.hidden + g[t];
      const Tensor grad_product = grad_from_hidden.select(1, t);
      CellState earlier = cell_.backward(is_masked_ ? blend(pass, t, grad, zero_state) : grad,
                                         std::span(saved).subspan(i * kept_each, kept_each),
                                         grad_from_input.select(1, t), grad_product);
      if (i == 0) break;
      earlier.hidden = weight.add_product(
          earlier.hidden.defined() ? earlier.hidden : at::zeros_like(zeros), grad_product);
      grad = is_masked_ ? blend(pass, t, earlier, grad) : earlier;
    }

    pass.record_outer(input_weight_, batch_first(x), grad_from_input);
    pass.record_outer(hidden_weight_, saved[saved.size() - 2], grad_from_hidden);
    if (trains(input_bias_)) {
      const Tensor total = sum_positions(grad_from_input);
      pass.record(input_bias_, total);
      pass.record(hidden_bias_, cell_.adds_products() ? total : grad_from_hidden);
    }
    return needs_input_gradient() ? product(grad_from_input, input_weight_->value).transpose(0, 1)
                                  : Tensor();
  }

 private:
  std::int64_t time_of(std::int64_t i, const Tensor& x) const {
    return is_reversed_ ? x.size(0) - 1 - i : i;
  }

  Tensor without_padding(const Tensor& values, const Pass& pass) const {
    return is_masked_ ? values * pass.mask.t().unsqueeze(2).to(values.scalar_type()) : values;
  }

  /// `real` for the examples whose position t is real, and `padded` for the others.
  static CellState blend(const Pass& pass, std::int64_t t, const CellState& real,
                         const CellState& padded) {
    const Tensor is_real = pass.mask.narrow(1, t, 1);
    return {at::where(is_real, real.hidden, padded.hidden),
            real.memory.defined() ? at::where(is_real, real.memory, padded.memory) : Tensor()};
  }

  const RecurrentCell& cell_;
  std::int64_t hidden_;
  bool is_reversed_;
  bool is_masked_;
  const Parameter* input_weight_ = nullptr;
  const Parameter* hidden_weight_ = nullptr;
  const Parameter* input_bias_ = nullptr;
  const Parameter* hidden_bias_ = nullptr;
};

/// A stack of recurrent layers, which gives the top layer's output at every position.
class Recurrent final : public Layer {
 public:
  Recurrent(LayerBuilder& builder, const RecurrentCell& cell)
      : Layer(builder),
        dropout_(builder.get<double>("dropout")),
        dropout_part_(builder.id() * masks_per_layer) {
    std::int64_t width = builder.expect_axes(2, 2, "positions × features")[1];
    const int direction_count = builder.get<bool>("bidirectional") ? 2 : 1;
    for (int level = 0; level < builder.get<int>("num_layers"); ++level) {
      auto& directions = levels_.emplace_back();
      for (int direction = 0; direction < direction_count; ++direction) {
        const std::string suffix = fmt::format("_l{}{}", level, direction == 1 ? "_reverse" : "");
        directions.push_back(
            builder.part<RecurrentDirection>(level > 0, cell, width, suffix, direction == 1));
      }
      width = direction_count * builder.get<std::int64_t>("hidden_size");
    }
    builder.output().shape[1] = width;
  }

  Tensor forward(const Tensor& x, Pass& pass) const override {
    Tensor values = x;
    std::vector<Tensor> masks;
    for (const auto& directions : levels_) {
      masks.push_back(
          masks.empty() ? Tensor()
                        : dropout_mask(values, dropout_, dropout_part_ + std::ssize(masks), pass));
      const Tensor input = masked(values, masks.back()).transpose(0, 1).contiguous();
      values = directions[0]->forward(input, pass);
      if (directions.size() == 2)
        values = at::cat({values, directions[1]->forward(input, pass)}, 2);
      values = values.transpose(0, 1);
    }
    pass.save(*this, std::move(masks));
    return values;
  }

  Tensor backward(const Tensor& grad_output, Pass& pass) const override {
    const auto masks = pass.take(*this);
    Tensor gradient = grad_output;
    for (std::size_t level = levels_.size(); level-- > 0;) {
      const auto& directions = levels_[level];
      const auto halves = gradient.transpose(0, 1).chunk(std::ssize(directions), 2);
      gradient = directions[0]->backward(halves[0], pass);
      const Tensor reverse =
          directions.size() == 2 ? directions[1]->backward(halves[1], pass) : Tensor();
      if (!gradient.defined()) break;
      gradient =
          masked((reverse.defined() ? gradient + reverse : gradient).transpose(0, 1), masks[level]);
    }
    return gradient;
  }

 private:
  double dropout_;
  std::int64_t dropout_part_;
  std::vector<std::vector<std::unique_ptr<Layer>>> levels_;
};

std::unique_ptr<Layer> make_rnn(LayerBuilder& builder) {
  return std::make_unique<Recurrent>(builder,
                                     builder["nonlinearity"] == "relu" ? relu_cell : tanh_cell);
}

}  // namespace

std::vector<LayerType> recurrent_layers() {
  Setting depth = argument::count("num_layers", "The number of layers in the stack.", 1);
  depth.most = masks_per_layer;
  const std::vector arguments{
      argument::count("hidden_size", "The size of the state."), depth, argument::bias(),
      argument::number("dropout", "The chance that a value between two of its layers is zeroed.", 0,
                       0, 1),
      argument::flag("bidirectional", "Whether it also reads the sequence backwards.", false)};
  std::vector plain = arguments;
  plain.push_back(
      argument::choice("nonlinearity", "The function applied at each step.", {"tanh", "relu"}));
  return {
      {"rnn", "A plain recurrent layer.", plain, make_rnn, true},
      {"gru", "A gated recurrent unit.", arguments, maker<Recurrent>(std::cref(gru_cell)), true},
      {"lstm", "A long short-term memory.", arguments, maker<Recurrent>(std::cref(lstm_cell)),
       true}};
}

}  // namespace noisefloor
