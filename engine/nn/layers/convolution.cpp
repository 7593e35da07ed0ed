#include "engine/compute/kernels/direct_windows.h"
#include "engine/compute/kernels/dispatch.h"
#include "engine/compute/kernels/library_convolution.h"
#include "engine/nn/layers/adapter.h"
#include "engine/nn/layers/window_arguments.h"

namespace noisefloor {
namespace {

/// A convolution is a linear layer over its windows. Gathering them once serves the forward pass,
/// the norms and the clipped sum, along any number of axes. The CPU gathers them only for ghost
/// norms, groups, adapters and standardised filters.
class Convolution final : public Layer {
 public:
  Convolution(LayerBuilder& builder, std::size_t axes)
      : Layer(builder),
        geometry_(read_geometry(builder, axes, true)),
        input_(builder.input().shape),
        groups_(builder.get<std::int64_t>("groups")),
        standardises_(builder.get<bool>("weight_standardization")) {
    geometry_.padding_mode = builder.get<std::string>("padding_mode");
    const auto outputs = builder.get<std::int64_t>("out_channels");
    if (input_[0] % groups_ != 0 || outputs % groups_ != 0) {
      refuse("groups ({}) must divide its {} input channels and its {} output channels", groups_,
             input_[0], outputs);
    }
    builder.count_memory(2 * set_window_output(builder, geometry_, outputs));
    output_ = builder.output().shape;

    Shape shape{outputs, input_[0] / groups_};
    shape.insert(shape.end(), geometry_.kernel.begin(), geometry_.kernel.end());
    const Start start = Start::for_fan_in(element_count(shape) / outputs);
    weight_ = groups_ == 1 && !standardises_
                  ? builder.matrix("weight", shape, start, element_count(output_) / outputs, true)
                  : builder.parameter("weight", shape, start, true);
    if (builder.get<bool>("bias")) bias_ = builder.parameter("bias", {outputs}, start);
    if (groups_ == 1)
      adapters_ = Adapters(builder, *weight_, {"whole"}, element_count(output_) / outputs);
  }

  void prepare(at::Device device) override {
    const std::int64_t outputs = output_[0];
    if (device.is_cpu() && groups_ == 1 && is_plain() && DirectWindows::suits(geometry_) &&
        !prefers_ghost_norms(element_count(output_) / outputs, weight_->size() / outputs, outputs))
      direct_.emplace(geometry_, input_[0]);
    windows_ =
        Windows(geometry_, input_[0], device, /*trims=*/groups_ == 1 && is_plain() && !direct_);
  }

  Tensor forward(const Tensor& x, Pass& pass) const override {
    if (is_direct(x)) {
      const Tensor padded = direct_->padded(channels_last(x));
      const Tensor weight = weight_->value.flatten(1);
      pass.save(*this, {padded, weight});
      return channels_first(
          direct_->multiply(padded, weight, bias_ != nullptr ? bias_->value : Tensor()), output_);
    }
    if (takes_library(x) && !(pass.training() && trains(weight_))) {
      pass.save(*this, {Tensor(), Tensor()});
      return library_convolution(geometry_, groups_, x, weight_->to_pytorch(weight_->value),
                                 bias_ != nullptr ? bias_->value : Tensor());
    }
    Tensor columns = windows_.gather(channels_last(x));
    Tensor weight = weight_->value.flatten(1);
    if (groups_ == 1) weight = weight.narrow(1, windows_.first_value(), columns.size(2));
    Tensor scale;
    if (standardises_) {
      // Each filter gets mean 0 and length 1, as in De et al. (2022).
      weight = weight - weight.mean(1, true);
      scale = weight.square().sum(1, true).add_(standardisation_floor).rsqrt_();
      weight.mul_(scale);
    }
    Tensor y;
    if (groups_ == 1) {
      y = affine(columns, weight, bias_);
      adapters_.forward(columns, y);
    } else {
      columns = by_group(columns, element_count(geometry_.kernel));
      y = side_by_side(product(columns, weight.view({groups_, 1, -1, weight.size(1)}).mT()), 1);
      if (bias_ != nullptr) y.add_(bias_->value);
    }
    pass.save(*this, {columns, weight, scale});
    return channels_first(y, output_);
  }

  Tensor backward(const Tensor& grad_output, Pass& pass) const override {
    const auto saved = pass.take(*this);
    const Tensor& columns = saved[0];
    const Tensor& weight = saved[1];
    const Tensor all = channels_last(grad_output);
    const Tensor g = groups_ == 1 ? all : by_group(all, 1);
    pass.record(bias_, all);
    if (is_direct(g)) {
      if (trains(weight_)) pass.record_transposed(weight_, direct_->correlate(saved[0], g));
    } else if (groups_ == 1 && !standardises_) {
      pass.record_outer(weight_, columns, g, windows_.first_value());
    } else if (trains(weight_)) {
      Tensor gradients = product(g.mT(), columns);
      if (groups_ > 1) gradients = gradients.transpose(0, 1).flatten(1, 2);
      if (standardises_) {
        const Tensor along = (gradients * weight).sum(2, true);
        gradients.sub_(gradients.mean(2, true)).addcmul_(along, weight, -1).mul_(saved[2]);
      }
      pass.record(weight_, gradients);
    }
    if (needs_input_gradient() && takes_library(g))
      return library_convolution_backward(geometry_, groups_, grad_output,
                                          weight_->to_pytorch(weight_->value));
    const Tensor grad_columns =
        !needs_input_gradient() ? Tensor()
        : groups_ == 1 ? product(g, weight)
                       : side_by_side(product(g, weight.view({groups_, 1, -1, weight.size(1)})),
                                      element_count(geometry_.kernel));
    adapters_.backward(columns, g, grad_columns, pass);
    return needs_input_gradient() ? channels_first(windows_.scatter(grad_columns), input_)
                                  : Tensor();
  }

 private:
  static constexpr double standardisation_floor = 1e-4;

  bool is_direct(const Tensor& x) const {
    return direct_ && uses_simd(x) && !ReducedPrecision::is_bfloat16();
  }

  bool is_plain() const { return !standardises_ && adapters_.empty(); }

  /// Whether a GPU leaves to cuDNN whatever needs no gathered windows.
  bool takes_library(const Tensor& x) const {
    return !uses_simd(x.device()) && is_plain() && suits_library(geometry_);
  }

  /// [n, T, taps·groups·c] → [groups, n, T, taps·c]
  Tensor by_group(const Tensor& x, std::int64_t taps) const {
    return x.view({x.size(0), x.size(1), taps, groups_, -1}).movedim(3, 0).contiguous().flatten(3);
  }
  /// The inverse of by_group.
  static Tensor side_by_side(const Tensor& x, std::int64_t taps) {
    return x.unflatten(3, {taps, -1}).movedim(0, 3).contiguous().flatten(2);
  }

  WindowGeometry geometry_;
  Shape input_;
  Shape output_;
  std::int64_t groups_;
  bool standardises_;
  Windows windows_;
  std::optional<DirectWindows> direct_;
  const Parameter* weight_ = nullptr;
  const Parameter* bias_ = nullptr;
  Adapters adapters_;
};

}  // namespace

std::vector<LayerType> convolution_layers() {
  Setting padding = argument::sizes(
      "padding", "Positions added at each edge, or \"same\" to keep the input's size.", 0, 0);
  padding.choices = {"same", "valid"};
  const std::vector arguments{
      argument::count("out_channels", "The number of filters."),
      argument::kernel_size(),
      argument::sizes("stride", "The distance between windows.", 1),
      padding,
      argument::sizes("dilation", "The distance between a window's taps.", 1),
      argument::count("groups", "The number of separate blocks of channels.", 1),
      argument::bias(),
      argument::choice("padding_mode", "What the padding holds.",
                       {"zeros", "reflect", "replicate", "circular"}),
      argument::flag("weight_standardization",
                     "Whether each filter is centred and scaled to length 1 before use.", false)};
  std::vector<LayerType> types;
  for (const std::size_t axes : {1, 2, 3}) {
    types.push_back({fmt::format("conv{}d", axes),
                     fmt::format("Learned filters that slide along {} of the input.",
                                 axes == 1   ? "one axis"
                                 : axes == 2 ? "two axes"
                                             : "three axes"),
                     arguments, maker<Convolution>(axes), true});
  }
  return types;
}

}  // namespace noisefloor
