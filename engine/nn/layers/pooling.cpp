#include "engine/nn/layers/layer.h"
#include "engine/nn/layers/window_arguments.h"

namespace noisefloor {
namespace {

class Pooling : public Layer {
 public:
  Pooling(LayerBuilder& builder, std::size_t axes, bool has_dilation)
      : Layer(builder),
        geometry(read_geometry(builder, axes, has_dilation)),
        input(builder.input().shape) {
    geometry.ceil_mode = builder.get<bool>("ceil_mode");
    for (std::size_t axis = 0; axis < axes; ++axis) {
      if (2 * geometry.pad_before[axis] > geometry.kernel[axis]) {
        refuse("padding must be at most half of kernel_size");
      }
    }
    set_window_output(builder, geometry, input[0]);
    output = builder.output().shape;
  }

  void prepare(at::Device device) override { windows = Windows(geometry, input[0], device); }

 protected:
  WindowGeometry geometry;
  Shape input;
  Shape output;
  Windows windows;
};

class MaxPool final : public Pooling {
 public:
  MaxPool(LayerBuilder& builder, std::size_t axes) : Pooling(builder, axes, true) {}

  Tensor forward(const Tensor& x, Pass& pass) const override {
    const Tensor positions = channels_last(x);
    const Tensor y = windows.max(positions);
    pass.save(*this, {positions, y});
    return channels_first(y, output);
  }

  Tensor backward(const Tensor& grad_output, Pass& pass) const override {
    const auto saved = pass.take(*this);
    return channels_first(windows.max_backward(saved[0], saved[1], channels_last(grad_output)),
                          input);
  }
};

class AveragePool final : public Pooling {
 public:
  AveragePool(LayerBuilder& builder, std::size_t axes)
      : Pooling(builder, axes, false), counts_padding_(builder.get<bool>("count_include_pad")) {}

  void prepare(at::Device device) override {
    Pooling::prepare(device);
    counts_ = windows.tap_counts(counts_padding_).unsqueeze(1);
  }

  Tensor forward(const Tensor& x, Pass& /*pass*/) const override {
    const Tensor columns = windows.gather(channels_last(x));
    return channels_first(columns.unflatten(2, {-1, input[0]}).sum(2).div_(counts_), output);
  }

  Tensor backward(const Tensor& grad_output, Pass& /*pass*/) const override {
    const Tensor share = channels_last(grad_output) / counts_;
    return channels_first(windows.scatter(share.repeat({1, 1, element_count(geometry.kernel)})),
                          input);
  }

 private:
  bool counts_padding_;
  Tensor counts_;
};

}  // namespace

std::vector<LayerType> pooling_layers() {
  const auto arguments_with = [](Setting last) {
    return std::vector{
        argument::kernel_size(),
        argument::sizes("stride", "The distance between windows; kernel_size if left out.", {}),
        argument::sizes("padding", "Positions added at each edge.", 0, 0),
        argument::flag("ceil_mode", "Whether a last window that overhangs the edge is kept.",
                       false),
        std::move(last)};
  };
  std::vector<LayerType> types;
  for (const std::size_t axes : {1, 2, 3}) {
    types.push_back(
        {fmt::format("max_pool{}d", axes), "The greatest value in each window.",
         arguments_with(argument::sizes("dilation", "The distance between a window's taps.", 1)),
         maker<MaxPool>(axes)});
    types.push_back({fmt::format("avg_pool{}d", axes), "The mean of each window.",
                     arguments_with(argument::flag("count_include_pad",
                                                   "Whether padding counts in the mean.", true)),
                     maker<AveragePool>(axes)});
  }
  return types;
}

}  // namespace noisefloor
