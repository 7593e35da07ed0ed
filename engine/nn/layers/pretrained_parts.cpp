#include <ATen/ops/_upsample_bilinear2d_aa.h>

#include "engine/nn/layers/layer.h"

// The few layers that BERT and ResNet need beside the general ones.
namespace noisefloor {
namespace {

/// The sum of a word's, a position's and a segment's vector. A token of a pair's second text is its
/// id plus the vocabulary's size, and padding is negative. Sequences may be cut shorter than the
/// input's shape.
class BertEmbedding final : public Layer {
 public:
  explicit BertEmbedding(LayerBuilder& builder) : Layer(builder) {
    const std::int64_t length = builder.input().shape.at(0);
    const auto width = builder.get<std::int64_t>("width");
    const auto table = [&](const char* name, const char* rows) {
      const Parameter* made =
          builder.parameter(name, {builder.get<std::int64_t>(rows), width}, Start::constant(0));
      // An example's gradient is only the rows that it reads.
      if (made->trainable) builder.count_memory(length * length - made->size());
      return made;
    };
    words_ = table("word_embeddings.weight", "words");
    positions_ = table("position_embeddings.weight", "positions");
    if (builder.get<std::int64_t>("segments") > 0)
      segments_ = table("token_type_embeddings.weight", "segments");
    if (!builder.input().is_tokens || length > positions_->shape[0])
      refuse("it takes up to {} tokens", positions_->shape[0]);
    TensorSpec& output = builder.output();
    output.is_tokens = false;
    output.shape = {length, width};
    output.masked_length = length;
  }

  Tensor forward(const Tensor& x, Pass& pass) const override {
    pass.mask = x >= 0;
    const std::int64_t size = words_->shape[0];
    const Tensor words = x.clamp_min(0).remainder_(size);
    const Tensor segments =
        (x >= size).to(at::kLong).clamp_max_(segments_ != nullptr ? segments_->shape[0] - 1 : 0);
    pass.save(*this, {words, segments});
    const auto look_up = [&](const Parameter* table, const Tensor& ids) {
      return table->value.index_select(0, ids.flatten()).unflatten(0, ids.sizes());
    };
    Tensor y = look_up(words_, words);
    if (segments_ != nullptr) y.add_(look_up(segments_, segments));
    return y.add_(positions_->value.narrow(0, 0, x.size(1)));
  }

  Tensor backward(const Tensor& grad_output, Pass& pass) const override {
    // Nothing reads a position of padding, so its gradient is zero already.
    const auto saved = pass.take(*this);
    const Tensor& words = saved[0];
    pass.record_lookup(words_, words, grad_output);
    pass.record_lookup(positions_,
                       at::arange(words.size(1), words.options()).repeat({words.size(0), 1}),
                       grad_output);
    pass.record_lookup(segments_, saved[1], grad_output);
    return {};
  }

 private:
  const Parameter* words_ = nullptr;
  const Parameter* positions_ = nullptr;
  const Parameter* segments_ = nullptr;
};

class FirstStep final : public Layer {
 public:
  explicit FirstStep(LayerBuilder& builder) : Layer(builder) {
    builder.output().shape = {builder.expect_axes(2, 2, "positions × features")[1]};
    builder.output().masked_length = 0;
    if (builder.input().masked_length == 0) refuse("it needs a sequence with padding");
  }

  Tensor forward(const Tensor& x, Pass& /*pass*/) const override {
    return x.select(1, 0).contiguous();
  }

  Tensor backward(const Tensor& grad_output, Pass& pass) const override {
    Tensor spread = at::zeros({grad_output.size(0), pass.mask.size(1), grad_output.size(1)},
                              grad_output.options());
    spread.select(1, 0).copy_(grad_output);
    return spread;
  }
};

/// BatchNorm in evaluation mode: each channel has a fixed scale, so examples are not mixed. Only
/// the bias can train.
class FrozenBatchNorm final : public Layer {
 public:
  explicit FrozenBatchNorm(LayerBuilder& builder)
      : Layer(builder),
        shape_(builder.expect_axes(3, 3, "channels × height × width")),
        weight_(builder.constant("weight", {shape_[0]}, Start::constant(1))),
        mean_(builder.constant("running_mean", {shape_[0]}, Start::constant(0))),
        variance_(builder.constant("running_var", {shape_[0]}, Start::constant(1))),
        bias_(builder.parameter("bias", {shape_[0]}, Start::constant(0))) {}

  void prepare(at::Device /*device*/) override {
    constexpr double eps = 1e-5;
    scale_ = weight_->value * (variance_->value + eps).rsqrt();
    shift_ = -mean_->value * scale_;
  }

  Tensor forward(const Tensor& x, Pass& /*pass*/) const override {
    return channels_first((shift_ + bias_->value).addcmul(channels_last(x), scale_), shape_);
  }

  Tensor backward(const Tensor& grad_output, Pass& pass) const override {
    const Tensor g = channels_last(grad_output);
    pass.record(bias_, g);
    return needs_input_gradient() ? channels_first(g * scale_, shape_) : Tensor();
  }

 private:
  Shape shape_;
  const Parameter* weight_;
  const Parameter* mean_;
  const Parameter* variance_;
  const Parameter* bias_;
  Tensor scale_;
  Tensor shift_;
};

/// From grey or colour pixels of 0 to 1, to the size and the scale that a model was trained on.
class ImageInput final : public Layer {
 public:
  explicit ImageInput(LayerBuilder& builder)
      : Layer(builder),
        size_(builder.get<std::int64_t>("size")),
        means_(builder.get<std::vector<float>>("mean")),
        deviations_(builder.get<std::vector<float>>("std")) {
    const std::int64_t channels = builder.expect_axes(3, 3, "channels × height × width")[0];
    if ((channels != 1 && channels != 3) || means_.size() != 3 || deviations_.size() != 3 ||
        needs_input_gradient())
      refuse("it takes grey or colour pictures, as a model's first layer");
    builder.output().shape = {3, size_, size_};
  }

  void prepare(at::Device device) override {
    mean_ = at::tensor(means_).view({3, 1, 1}).to(device);
    deviation_ = at::tensor(deviations_).view({3, 1, 1}).to(device);
  }

  Tensor forward(const Tensor& x, Pass& /*pass*/) const override {
    const bool fits = x.size(2) == size_ && x.size(3) == size_;
    return ((fits ? x : at::_upsample_bilinear2d_aa(x, {size_, size_}, false)) - mean_)
        .div_(deviation_);
  }

  Tensor backward(const Tensor& /*grad_output*/, Pass& /*pass*/) const override { return {}; }

 private:
  std::int64_t size_;
  std::vector<float> means_;
  std::vector<float> deviations_;
  Tensor mean_;
  Tensor deviation_;
};

}  // namespace

std::vector<LayerType> pretrained_layers() {
  const auto three = [](const char* key, const char* help) {
    return Setting{.key = key,
                   .kind = Setting::Kind::numbers,
                   .help = help,
                   .least = -1e3,
                   .most = 1e3,
                   .required = true};
  };
  return {{"bert_embedding",
           "BERT's three tables.",
           {argument::count("words", "The vocabulary's size."),
            argument::count("positions", "The longest text."),
            {"segments", Setting::Kind::integer, "The kinds of text in a pair, or 0.", 0, 0, 1000},
            argument::count("width", "The length of a token's vector.")},
           maker<BertEmbedding>(),
           true},
          {"first_step", "A sequence's first position.", {}, maker<FirstStep>()},
          {"frozen_batch_norm",
           "BatchNorm with fixed statistics and scales.",
           {},
           maker<FrozenBatchNorm>(),
           true},
          {"image_input",
           "Scales pictures to a square, and normalises their colours.",
           {argument::count("size", "The square's side."), three("mean", "Of red, green and blue."),
            three("std", "Their standard deviations.")},
           maker<ImageInput>()}};
}

}  // namespace noisefloor
