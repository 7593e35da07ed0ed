#include "engine/nn/layers/normalization.h"

#include <limits>

#include "engine/compute/kernels/dispatch.h"
#include "engine/compute/kernels/fused_layers.h"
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

/// What the normalisations share: their parameters, and their form for the CPU.
class Normalisation : public Layer {
 protected:
  Normalisation(LayerBuilder& builder, bool centres)
      : Layer(builder), centres(centres), eps(builder.get<double>("eps")) {}

  /// These two take and give [n, positions, C].
  Tensor fused_forward(const Tensor& x, Pass& pass) const {
    auto [y, statistics] = fused().forward(x);
    pass.save(*this, {x, statistics});
    return y;
  }
  Tensor fused_backward(const Tensor& grad_output, Pass& pass) const {
    const auto saved = pass.take(*this);
    const auto gradients = fused().backward(saved[0], saved[1], grad_output);
    pass.record(weight, gradients.weight);
    pass.record(bias, gradients.bias);
    return gradients.input;
  }

  bool centres;
  double eps;
  std::int64_t groups = 0;
  const Parameter* weight = nullptr;
  const Parameter* bias = nullptr;

 private:
  FusedNormalisation fused() const {
    return {groups, centres, eps, weight != nullptr ? weight->value : Tensor(),
            bias != nullptr ? bias->value : Tensor()};
  }
};

/// Normalises each example's groups of channels over all positions. One group to a channel is
/// InstanceNorm.
class GroupNorm final : public Normalisation {
 public:
  GroupNorm(LayerBuilder& builder, bool per_channel)
      : Normalisation(builder, true),
        shape_(builder.expect_axes(per_channel ? 2 : 1, 8, "channels, then positions")) {
    groups = per_channel ? shape_[0] : builder.get<std::int64_t>("num_groups");
    const bool affine = builder.get<bool>("affine");
    if (per_channel && builder.get<bool>("track_running_stats")) {
      Json fix{{"type", "instance_norm"}, {"affine", affine}};
      builder.refuse_with_fix(
          "running statistics copy the training records into the model without noise, which breaks "
          "the guarantee",
          Json::array({fix}));
    }
    if (shape_[0] % groups != 0) {
      builder.refuse_with_fix(
          fmt::format("num_groups ({}) must divide its {} channels", groups, shape_[0]),
          group_norm_for(builder, affine));
    }
    if (element_count(shape_) == groups) {
      builder.refuse_with_fix(
          "each group has one value, which normalises to 0, so every input would be erased",
          group_norm_for(builder, affine));
    }
    if (!affine) return;
    weight = builder.parameter("weight", {shape_[0]}, Start::constant(1));
    bias = builder.parameter("bias", {shape_[0]}, Start::constant(0));
    builder.count_memory(element_count(shape_));
  }

  Caching caching() const override {
    return weight == nullptr ? Caching::harmless : Caching::never;
  }

  Tensor forward(const Tensor& x, Pass& pass) const override {
    const Tensor positions = channels_last(x);
    if (uses_simd(x)) return channels_first(fused_forward(positions, pass), shape_);
    const Tensor centred = positions - group_means(positions.sum(1));
    const Tensor scale = group_means(centred.square().sum(1)).add_(eps).rsqrt_();
    const Tensor& normal = centred.mul_(scale);
    pass.save(*this, {normal, scale});
    return channels_first(weight != nullptr ? bias->value.addcmul(normal, weight->value) : normal,
                          shape_);
  }

  Tensor backward(const Tensor& grad_output, Pass& pass) const override {
    const Tensor g = channels_last(grad_output);
    if (uses_simd(g)) return channels_first(fused_backward(g, pass), shape_);
    const auto saved = pass.take(*this);
    const Tensor& normal = saved[0];
    const Tensor& scale = saved[1];
    const Tensor totals = g.sum(1);
    const Tensor along = (g * normal).sum(1);
    pass.record(weight, along);
    pass.record(bias, totals);
    if (!needs_input_gradient()) return {};
    const auto weighted = [&](const Tensor& t) {
      return weight != nullptr ? t * weight->value : t;
    };
    const Tensor shift = group_means(weighted(totals)).mul_(scale).neg_();
    const Tensor slope = group_means(weighted(along)).mul_(scale);
    return channels_first(shift.addcmul(g, weighted(scale)).addcmul_(normal, slope, -1), shape_);
  }

 private:
  /// From sums over positions [n, C] to the mean of each channel's group, [n, 1, C].
  Tensor group_means(const Tensor& sums) const {
    const std::int64_t count = element_count(shape_) / groups;
    const Tensor means = sums.view({sums.size(0), groups, -1}).sum(2, true).div_(count);
    return means.expand({-1, -1, shape_[0] / groups}).contiguous().view({-1, 1, shape_[0]});
  }

  Shape shape_;
};

/// Normalises the last axis. Without centring it is RMSNorm.
class LayerNorm final : public Normalisation {
 public:
  LayerNorm(LayerBuilder& builder, bool is_centred) : Normalisation(builder, is_centred) {
    const Shape& shape = builder.expect_axes(1, 8, "features along its last axis");
    if (centres && shape.back() == 1) {
      builder.refuse_with_fix(
          "its last axis has one value, which normalises to 0, so every input would be erased",
          Json::array());
    }
    if (!builder.get<bool>("elementwise_affine")) return;
    weight = builder.parameter("weight", {shape.back()}, Start::constant(1));
    if (centres && builder.get<bool>("bias"))
      bias = builder.parameter("bias", {shape.back()}, Start::constant(0));
    builder.count_memory(element_count(shape));
  }

  Tensor forward(const Tensor& x, Pass& pass) const override {
    const Tensor dense = x.contiguous();
    if (uses_simd(x))
      return fused_forward(dense.view({x.size(0), -1, x.size(-1)}), pass).view(x.sizes());
    const Tensor centred = centres ? dense - dense.mean(-1, true) : dense;
    const Tensor scale = at::linalg_vector_norm(centred, 2, {-1}, true)
                             .square_()
                             .div_(x.size(-1))
                             .add_(eps)
                             .rsqrt_();
    Tensor normal = centred * scale;
    pass.save(*this, {normal, scale});
    if (weight == nullptr) return normal;
    return bias != nullptr ? bias->value.addcmul(normal, weight->value) : normal * weight->value;
  }

  Tensor backward(const Tensor& grad_output, Pass& pass) const override {
    const Tensor g = grad_output.contiguous();
    if (uses_simd(g)) return fused_backward(g, pass).view(g.sizes());
    const auto saved = pass.take(*this);
    const Tensor& normal = saved[0];
    if (trains(weight)) pass.record(weight, g * normal);
    pass.record(bias, g);
    if (!needs_input_gradient()) return {};
    const Tensor h = weight != nullptr ? g * weight->value : g;
    const Tensor result = h.addcmul(normal, (h * normal).mean(-1, true), -1);
    if (centres) result.sub_(h.mean(-1, true));
    return result.mul_(saved[1]);
  }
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
