#include "engine/nn/layers/layer.h"

namespace noisefloor {
namespace {

class GlobalAveragePool final : public Layer {
 public:
  explicit GlobalAveragePool(LayerBuilder& builder)
      : Layer(builder), input_(builder.expect_axes(2, 8, "channels, then positions")) {
    builder.output().shape = {input_[0]};
    builder.output().masked_length = 0;
  }

  Tensor forward(const Tensor& x, Pass& /*pass*/) const override {
    return channels_last(x).mean(1);
  }

  Tensor backward(const Tensor& grad_output, Pass& /*pass*/) const override {
    const std::int64_t positions = element_count(input_) / input_[0];
    return channels_first((grad_output / positions).unsqueeze(1).repeat({1, positions, 1}), input_);
  }

 private:
  Shape input_;
};

/// The mean of a sequence's real positions, or the last of them: either way a weighted sum.
class SequenceSummary final : public Layer {
 public:
  SequenceSummary(LayerBuilder& builder, bool takes_last)
      : Layer(builder),
        input_(builder.expect_axes(2, 8, "positions, then features")),
        takes_last_(takes_last),
        is_masked_(builder.input().masked_length > 0) {
    builder.output().shape.assign(input_.begin() + 1, input_.end());
    builder.output().masked_length = 0;
  }

  Tensor forward(const Tensor& x, Pass& pass) const override {
    const Tensor weights = position_weights(x, pass);
    pass.save(*this, {weights});
    if (!is_masked_) return takes_last_ ? x.select(1, -1) : x.mean(1);
    return product(weights.unsqueeze(1), x.flatten(2)).view(x.select(1, 0).sizes());
  }

  Tensor backward(const Tensor& grad_output, Pass& pass) const override {
    const Tensor spread = pass.take(*this)[0].unsqueeze(2) * grad_output.flatten(1).unsqueeze(1);
    return spread.unflatten(2, grad_output.sizes().slice(1));
  }

 private:
  /// [rows or 1, positions]
  Tensor position_weights(const Tensor& x, const Pass& pass) const {
    const Tensor real =
        is_masked_ ? pass.mask.to(x.scalar_type()) : at::ones({1, input_[0]}, x.options());
    if (!takes_last_) return real / real.sum(1, true).clamp_min_(1);
    const Tensor ranks = real * at::arange(1, input_[0] + 1, x.options());
    return real * (ranks == ranks.amax(1, true));
  }

  Shape input_;
  bool takes_last_;
  bool is_masked_;
};

}  // namespace

std::vector<LayerType> reduction_layers() {
  return {{"global_avg_pool",
           "The mean of each channel over all positions.",
           {},
           maker<GlobalAveragePool>()},
          {"mean_pool",
           "The mean of a sequence, without its padding.",
           {},
           maker<SequenceSummary>(false)},
          {"last_step",
           "A sequence's last position that is not padding.",
           {},
           maker<SequenceSummary>(true)}};
}

}  // namespace noisefloor
