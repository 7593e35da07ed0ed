#include "engine/compute/kernels/direct_windows.h"

#include "engine/compute/kernels/simd_gemm.h"

namespace noisefloor {
namespace {

/// The places of a grid of `counts` points that are `steps` apart, in an array of shape `sizes`.
std::vector<std::int64_t> grid(const Shape& counts, const Shape& steps, const Shape& sizes) {
  std::vector<std::int64_t> places{0};
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    for (const std::int64_t outer : std::exchange(places, {})) {
      for (std::int64_t i = 0; i < counts[axis]; ++i)
        places.push_back(outer * sizes[axis] + i * steps[axis]);
    }
  }
  return places;
}

Shape appended(Shape shape, std::int64_t last) {
  shape.push_back(last);
  return shape;
}

}  // namespace

bool DirectWindows::suits(const WindowGeometry& geometry) {
  const Shape output = geometry.output();
  double share = 1;
  for (std::size_t axis = 0; axis < output.size(); ++axis) {
    share *= static_cast<double>(geometry.input[axis] + geometry.pad_before[axis] +
                                 geometry.pad_after[axis]) /
             static_cast<double>(output[axis] * geometry.kernel[axis]);
  }
  return share <= 2;
}

DirectWindows::DirectWindows(const WindowGeometry& geometry, std::int64_t channels) {
  WindowGeometry frame = geometry;
  frame.kernel = frame.stride = frame.dilation = Shape(geometry.input.size(), 1);
  padding_ = Windows(frame, channels, at::kCPU);
  const Shape sizes = appended(frame.output(), channels);
  corners_ = grid(appended(geometry.output(), 1), appended(geometry.stride, 1), sizes);
  offsets_ = grid(appended(geometry.kernel, channels), appended(geometry.dilation, 1), sizes);
}

Tensor DirectWindows::multiply(const Tensor& padded, const Tensor& weight,
                               const Tensor& bias) const {
  const std::int64_t outputs = std::ssize(corners_);
  const std::int64_t width = weight.size(0);
  Tensor y = at::empty({padded.size(0), outputs, width}, padded.options());
  const float* x = elements<const float>(padded).data();
  const float* addend = bias.defined() ? elements<const float>(bias).data() : nullptr;
  at::parallel_for(0, padded.size(0), 1, [&](std::int64_t begin, std::int64_t end) {
    const Tensor table = at::empty({(end - begin) * outputs}, at::kLong);
    const auto rows = elements<std::int64_t>(table);
    for (std::int64_t i = begin, row = 0, size = padded.numel() / padded.size(0); i < end; ++i) {
      for (const std::int64_t corner : corners_) rows[row++] = i * size + corner;
    }
    simd::gemm(std::ssize(rows), width, std::ssize(offsets_),
               simd::IndexedView{x, rows.data(), offsets_.data()},
               {weight.const_data_ptr<float>(), weight.stride(1), weight.stride(0)},
               {y.data_ptr<float>() + begin * outputs * width, width, addend});
  });
  return y;
}

Tensor DirectWindows::correlate(const Tensor& padded, const Tensor& g) const {
  const std::int64_t width = g.size(2);
  const std::int64_t taps = std::ssize(offsets_);
  const std::int64_t outputs = std::ssize(corners_);
  const std::int64_t size = padded.numel() / padded.size(0);
  Tensor result = at::empty({g.size(0), taps, width}, g.options());
  const float* x = elements<const float>(padded).data();
  const float* from = elements<const float>(g).data();
  auto* to = result.data_ptr<float>();
  at::parallel_for(0, g.size(0), 1, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) {
      simd::gemm(taps, width, outputs,
                 simd::IndexedView{x + i * size, offsets_.data(), corners_.data()},
                 {from + i * outputs * width, width, 1}, {to + i * taps * width, width});
    }
  });
  return result;
}

}  // namespace noisefloor
