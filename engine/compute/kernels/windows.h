#pragma once

#include "engine/base/shape.h"
#include "engine/compute/kernels/simd.h"
#include "engine/compute/tensor.h"

namespace noisefloor {

/// Where a sliding window falls, along any number of axes.
struct WindowGeometry {
  Shape input;
  Shape kernel;
  Shape stride;
  Shape dilation;
  Shape pad_before;
  Shape pad_after;
  std::string padding_mode = "zeros";  ///< Or reflect, replicate, circular.
  bool ceil_mode = false;

  /// Refuses an input that is smaller than one window.
  Shape output() const;
};

/// A table of the input positions that each window reads, for convolution and pooling alike.
/// Tensors here are channels-last: [examples, positions, channels], contiguous.
class Windows {
 public:
  Windows() = default;
  /// With `trims`, it leaves out the first and last taps for as long as they read only padding, as
  /// eight of a 3×3 window's do on a single position.
  Windows(const WindowGeometry& geometry, std::int64_t channels, at::Device device,
          bool trims = false);

  /// Which of a whole window's values gather begins with.
  std::int64_t first_value() const { return first_tap_ * channels_; }

  /// [n, inputs, C] → [n, outputs, taps·C], with zeros for padding.
  Tensor gather(const Tensor& x) const;
  /// The transpose of gather, which is its gradient.
  Tensor scatter(const Tensor& columns) const;

  Tensor max(const Tensor& x) const;
  Tensor max_backward(const Tensor& x, const Tensor& y, const Tensor& grad_y) const;

  /// For each output, the taps inside the input, or inside the input and its padding.
  Tensor tap_counts(bool with_padding) const;

 private:
  void index_for_simd();
  void index_for_device(at::Device device);
  /// The result, of `shape`, of one of gpu/window_kernels.h.
  template <typename Kernel, typename... Inputs>
  Tensor launched(const Shape& shape, const Inputs&... inputs) const;

  std::int64_t inputs_ = 0;
  std::int64_t outputs_ = 0;
  std::int64_t first_tap_ = 0;
  std::int64_t window_ = 0;
  std::int64_t channels_ = 0;
  bool is_identity_ = false;
  std::vector<std::int32_t> taps_;  ///< −1 for padding, −2 for beyond the padding.
  std::vector<simd::Run> runs_;
  Tensor device_taps_;
  Tensor readers_;  ///< The inverse table, so that scatter needs no atomic addition.
};

}  // namespace noisefloor
