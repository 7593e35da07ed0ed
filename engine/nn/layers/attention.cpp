#include "engine/compute/kernels/dispatch.h"
#include "engine/compute/kernels/fused_layers.h"
#include "engine/nn/layers/adapter.h"
#include "engine/nn/layers/dropout.h"

namespace noisefloor {
namespace {

/// nn.MultiheadAttention with one input as query, key and value.
class SelfAttention final : public Layer {
 public:
  explicit SelfAttention(LayerBuilder& builder)
      : Layer(builder),
        heads_(builder.get<std::int64_t>("num_heads")),
        dropout_(builder.get<double>("dropout")),
        dropout_part_(builder.id() * masks_per_layer),
        is_causal_(builder.get<bool>("is_causal")),
        is_masked_(builder.input().masked_length > 0) {
    const Shape& shape = builder.expect_axes(2, 2, "positions × features");
    const std::int64_t length = shape[0];
    const std::int64_t width = shape[1];
    if (width % heads_ != 0) refuse("num_heads ({}) must divide its {} features", heads_, width);
    const std::int64_t head_width = width / heads_;
    scale_ = 1 / std::sqrt(static_cast<double>(head_width));
    const bool has_bias = builder.get<bool>("bias");
    const Start xavier{Start::Distribution::uniform, std::sqrt(1.5 / static_cast<double>(width))};
    in_weight_ = builder.matrix("in_proj_weight", {3 * width, width}, xavier, length);
    if (has_bias) in_bias_ = builder.parameter("in_proj_bias", {3 * width}, Start::constant(0));
    out_weight_ =
        builder.matrix("out_proj.weight", {width, width}, Start::for_fan_in(width), length);
    if (has_bias) out_bias_ = builder.parameter("out_proj.bias", {width}, Start::constant(0));
    in_adapters_ = Adapters(builder, *in_weight_, {"query", "key", "value"}, length);
    out_adapters_ = Adapters(builder, *out_weight_, {"output"}, length);
    builder.count_memory(element_count(Shape{length, 10 * width + 3 * heads_ * length}));
  }

  Tensor forward(const Tensor& x, Pass& pass) const override {
    const Tensor input = x.contiguous();
    const Tensor projected = affine(input, in_weight_->value, in_bias_);
    in_adapters_.forward(input, projected);
    const Tensor qkv =
        for_products(projected.unflatten(2, {3, heads_, -1}).permute({2, 0, 3, 1, 4}));
    const Tensor scores = product(qkv[0].mul_(scale_), qkv[1].mT());
    // A finite value, so that a sequence of nothing but padding gives no NaN.
    constexpr double masked_score = -1e30;
    if (is_causal_)
      scores.add_(at::full({x.size(1), x.size(1)}, masked_score, x.options()).triu_(1));
    if (is_masked_)
      scores.add_(
          at::where(pass.mask, 0.0, masked_score).to(x.scalar_type()).view({x.size(0), 1, 1, -1}));
    const Tensor weights = fast_softmax(scores);
    const Tensor dropped = dropout_mask(weights, dropout_, dropout_part_, pass);
    const Tensor mixed = at::empty(input.sizes(), input.options());
    write_product(by_head(mixed), masked(weights, dropped), qkv[2]);
    pass.save(*this, {input, qkv, weights, dropped, mixed});
    Tensor y = affine(mixed, out_weight_->value, out_bias_);
    out_adapters_.forward(mixed, y);
    return y;
  }

  Tensor backward(const Tensor& grad_output, Pass& pass) const override {
    const auto saved = pass.take(*this);
    const Tensor& qkv = saved[1];
    const Tensor& weights = saved[2];
    const Tensor& dropped = saved[3];
    const Tensor g = grad_output.contiguous();
    pass.record_outer(out_weight_, saved[4], g);
    pass.record(out_bias_, g);

    const Tensor grad_joined = product(g, out_weight_->value);
    out_adapters_.backward(saved[4], g, grad_joined, pass);
    const Tensor grad_mixed = for_products(by_head(grad_joined));
    const Tensor grad_weights = masked(product(grad_mixed, qkv[2].mT()), dropped);
    const Tensor grad_scores = fast_softmax_backward(weights, grad_weights);
    const Tensor grad_qkv = at::empty({g.size(0), g.size(1), 3 * g.size(2)}, g.options());
    const Tensor parts = grad_qkv.unflatten(2, {3, heads_, -1}).permute({2, 0, 3, 1, 4});
    write_product(parts[0], grad_scores, qkv[1]);
    parts[0].mul_(scale_);
    write_product(parts[1], grad_scores.mT(), qkv[0]);
    write_product(parts[2], masked(weights, dropped).mT(), grad_mixed);
    pass.record_outer(in_weight_, saved[0], grad_qkv);
    pass.record(in_bias_, grad_qkv);
    Tensor grad_input = needs_input_gradient() ? product(grad_qkv, in_weight_->value) : Tensor();
    in_adapters_.backward(saved[0], grad_qkv, grad_input, pass);
    return grad_input;
  }

 private:
  /// [n, T, features] → a view as [n, heads, T, features of a head]
  Tensor by_head(const Tensor& x) const { return x.unflatten(2, {heads_, -1}).transpose(1, 2); }

  /// The CPU multiplies the heads where they lie. A GPU would copy them for each product.
  static Tensor for_products(const Tensor& heads) {
    return uses_simd(heads) ? heads : heads.contiguous();
  }

  std::int64_t heads_;
  double dropout_;
  std::int64_t dropout_part_;
  bool is_causal_;
  bool is_masked_;
  double scale_ = 1;
  const Parameter* in_weight_ = nullptr;
  const Parameter* in_bias_ = nullptr;
  const Parameter* out_weight_ = nullptr;
  const Parameter* out_bias_ = nullptr;
  Adapters in_adapters_;
  Adapters out_adapters_;
};

}  // namespace

std::vector<LayerType> attention_layers() {
  return {
      {"self_attention",
       "Lets each position of a sequence read the others, except padding.",
       {argument::count("num_heads", "The number of heads, which must divide the features."),
        argument::number("dropout", "The chance that an attention weight is zeroed.", 0, 0, 1),
        argument::bias(),
        argument::flag("is_causal", "Whether a position is kept from reading later ones.", false)},
       maker<SelfAttention>(),
       true}};
}

}  // namespace noisefloor
