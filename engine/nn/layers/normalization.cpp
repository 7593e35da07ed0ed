#include "engine/nn/layers/normalization.h"

#include <limits>

#include "engine/nn/layers/layer.h"

namespace noisefloor {

std::int64_t suggested_groups(std::int64_t channels, std::int64_t positions) {
  constexpr std::int64_t least = 4;
  std::int64_t groups = std::min<std::int64_t>(channels, 32);
  while (groups > 1 && (channels % groups != 0 || channels / groups * positions < least)) --groups;
  return groups;
}

namespace {

Json group_norm_for(const LayerBuilder& builder, bool affine) {
  const Shape& shape = builder.input().shape;
  if (element_count(shape) == 1) return Json::array();
  Json layer{{"type", "group_norm"},
             {"num_groups", suggested_groups(shape[0], element_count(shape) / shape[0])}};
  if (!affine) layer["affine"] = false;
  return Json::array({layer});
}

/// Normalises each example's groups of channels over all positions. One group to a channel is
/// InstanceNorm.
class GroupNorm final : public Layer {
 public:
  GroupNorm(LayerBuilder& builder, bool per_channel)
      : Layer(builder),
        shape_(builder.expect_axes(per_channel ? 2 : 1, 8, "channels, then positions")),
        groups_(per_channel ? shape_[0] : builder.get<std::int64_t>("num_groups")),
        eps_(builder.get<double>("eps")) {
    const bool affine = builder.get<bool>("affine");
    if (per_channel && builder.get<bool>("track_running_stats")) {
      Json fix{{"type", "instance_norm"}, {"affine", affine}};
      builder.refuse_with_fix(
          "running statistics copy the training records into the model without noise, which breaks "
          "the guarantee",
          Json::array({fix}));
    }
    if (shape_[0] % groups_ != 0) {
      builder.refuse_with_fix(
          fmt::format("num_groups ({}) must divide its {} channels", groups_, shape_[0]),
          group_norm_for(builder, affine));
    }
    if (element_count(shape_) == groups_) {
      builder.refuse_with_fix(
          "each group has one value, which normalises to 0, so every input would be erased",
          group_norm_for(builder, affine));
    }
    if (!affine) return;
    weight_ = builder.parameter("weight", {shape_[0]}, Start::constant(1));
    bias_ = builder.parameter("bias", {shape_[0]}, Start::constant(0));
    builder.count_memory(element_count(shape_));
  }

  Caching caching() const override {
    return weight_ == nullptr ? Caching::harmless : Caching::never;
  }

  Tensor forward(const Tensor& x, Pass& pass) const override {
    const Tensor positions = channels_last(x);
    const Tensor centred = positions - group_means(positions.sum(1));
    const Tensor scale = group_means(centred.square().sum(1)).add_(eps_).rsqrt_();
    const Tensor& normal = centred.mul_(scale);
    pass.save(*this, {normal, scale});
    return channels_first(
        weight_ != nullptr ? bias_->value.addcmul(normal, weight_->value) : normal, shape_);
  }

  Tensor backward(const Tensor& grad_output, Pass& pass) const override {
    const auto saved = pass.take(*this);
    const Tensor& normal = saved[0];
    const Tensor& scale = saved[1];
    const Tensor g = channels_last(grad_output);
    const Tensor totals = g.sum(1);
    const Tensor along = (g * normal).sum(1);
    pass.record(weight_, along);
    pass.record(bias_, totals);
    if (!needs_input_gradient()) return {};
    const auto weighted = [&](const Tensor& t) {
      return weight_ != nullptr ? t * weight_->value : t;
    };
    const Tensor shift = group_means(weighted(totals)).mul_(scale).neg_();
    const Tensor slope = group_means(weighted(along)).mul_(scale);
    return channels_first(shift.addcmul(g, weighted(scale)).addcmul_(normal, slope, -1), shape_);
  }

 private:
  /// From sums over positions [n, C] to the mean of each channel's group, [n, 1, C].
  Tensor group_means(const Tensor& sums) const {
    const std::int64_t count = element_count(shape_) / groups_;
    const Tensor means = sums.view({sums.size(0), groups_, -1}).sum(2, true).div_(count);
    return means.expand({-1, -1, shape_[0] / groups_}).contiguous().view({-1, 1, shape_[0]});
  }

  Shape shape_;
  std::int64_t groups_;
  double eps_;
  const Parameter* weight_ = nullptr;
  const Parameter* bias_ = nullptr;
};

/// Normalises the last axis. Without centring it is RMSNorm.
class LayerNorm final : public Layer {
 public:
  LayerNorm(LayerBuilder& builder, bool centres)
      : Layer(builder), centres_(centres), eps_(builder.get<double>("eps")) {
    const Shape& shape = builder.expect_axes(1, 8, "features along its last axis");
    if (centres && shape.back() == 1) {
      builder.refuse_with_fix(
          "its last axis has one value, which normalises to 0, so every input would be erased",
          Json::array());
    }
    if (!builder.get<bool>("elementwise_affine")) return;
    weight_ = builder.parameter("weight", {shape.back()}, Start::constant(1));
    if (centres && builder.get<bool>("bias"))
      bias_ = builder.parameter("bias", {shape.back()}, Start::constant(0));
    builder.count_memory(element_count(shape));
  }

  Tensor forward(const Tensor& x, Pass& pass) const override {
    const Tensor dense = x.contiguous();
    const Tensor centred = centres_ ? dense - dense.mean(-1, true) : dense;
    const Tensor scale = at::linalg_vector_norm(centred, 2, {-1}, true)
                             .square_()
                             .div_(x.size(-1))
                             .add_(eps_)
                             .rsqrt_();
    Tensor normal = centred * scale;
    pass.save(*this, {normal, scale});
    if (weight_ == nullptr) return normal;
    return bias_ != nullptr ? bias_->value.addcmul(normal, weight_->value)
                            : normal * weight_->value;
  }

  Tensor backward(const Tensor& grad_output, Pass& pass) const override {
    const auto saved = pass.take(*this);
    const Tensor& normal = saved[0];
    const Tensor g = grad_output.contiguous();
    if (trains(weight_)) pass.record(weight_, g * normal);
    pass.record(bias_, g);
    if (!needs_input_gradient()) return {};
    const Tensor h = weight_ != nullptr ? g * weight_->value : g;
    const Tensor result = h.addcmul(normal, (h * normal).mean(-1, true), -1);
    if (centres_) result.sub_(h.mean(-1, true));
    return result.mul_(saved[1]);
  }

 private:
  bool centres_;
  double eps_;
  const Parameter* weight_ = nullptr;
  const Parameter* bias_ = nullptr;
};

std::unique_ptr<Layer> refuse_batch_norm(LayerBuilder& builder) {
  builder.expect_axes(1, 8, "channels");
  builder.refuse_with_fix(
      "BatchNorm mixes the examples of a batch, so clipping cannot bound one record's effect, and "
      "its running statistics leak the records; either breaks the guarantee",
      group_norm_for(builder, builder.get<bool>("affine")));
}

}  // namespace

std::vector<LayerType> normalization_layers() {
  const auto eps = [](double fallback) {
    return argument::number("eps", "What is added to the variance.", fallback, 1e-30, 1);
  };
  const auto affine = [](const char* key, bool fallback) {
    return argument::flag(key, "Whether the result is scaled by learned weights.", fallback);
  };
  const auto running = [](bool fallback) {
    return argument::flag("track_running_stats",
                          "Whether statistics are kept across batches, which is refused.",
                          fallback);
  };
  const Setting momentum =
      argument::number("momentum", "Unused; it belongs to running statistics.", 0.1, 0, 1);
  std::vector<LayerType> types{
      {"group_norm",
       "Normalises groups of channels within each example; the private stand-in for BatchNorm.",
       {argument::count("num_groups", "The number of groups, which must divide the channels."),
        eps(1e-5), affine("affine", true)},
       maker<GroupNorm>(false),
       true},
      {"instance_norm",
       "Normalises each channel within each example.",
       {eps(1e-5), affine("affine", false), running(false), momentum},
       maker<GroupNorm>(true),
       true},
      {"layer_norm",
       "Centres and scales the last axis.",
       {eps(1e-5), affine("elementwise_affine", true), argument::bias()},
       maker<LayerNorm>(true),
       true},
      {"rms_norm",
       "Scales the last axis by its root mean square.",
       {eps(std::numeric_limits<float>::epsilon()), affine("elementwise_affine", true)},
       maker<LayerNorm>(false),
       true}};
  for (const char* name : {"batch_norm", "batch_norm1d", "batch_norm2d", "batch_norm3d"}) {
    types.push_back(
        {name,
         "Refused, because it breaks the guarantee; a group_norm is offered in its place.",
         {eps(1e-5), affine("affine", true), running(true), momentum},
         refuse_batch_norm});
  }
  return types;
}

}  // namespace noisefloor
