#include "engine/compute/kernels/library_convolution.h"

#include <ATen/ops/_convolution.h>

#include "engine/compute/kernels/product.h"

namespace noisefloor {
namespace {

Tensor convolve(const WindowGeometry& geometry, std::int64_t groups, const Tensor& x,
                const Tensor& weight, const Tensor& bias, bool is_transposed) {
  // The input positions after the last window, which the transposed convolution would leave out.
  Shape left_over(geometry.input.size());
  for (std::size_t axis = 0; is_transposed && axis < left_over.size(); ++axis) {
    const std::int64_t reach = geometry.dilation[axis] * (geometry.kernel[axis] - 1) + 1;
    left_over[axis] =
        (geometry.input[axis] + 2 * geometry.pad_before[axis] - reach) % geometry.stride[axis];
  }
  // Only the self-test comes here without CUDA. Doubles keep it from oneDNN, whose transposed
  // convolution damages the heap.
  const auto typed = [&](const Tensor& t) {
    return x.is_cuda() || !t.defined() ? t : t.to(at::kDouble);
  };
  return at::_convolution(
             typed(x), typed(weight), typed(bias), geometry.stride, geometry.pad_before,
             geometry.dilation, is_transposed, left_over, groups, /*benchmark=*/false,
             /*deterministic=*/true, /*cudnn_enabled=*/true, ReducedPrecision::allows_tf32())
      .to(at::kFloat);
}

}  // namespace

bool suits_library(const WindowGeometry& geometry) {
  return geometry.padding_mode == "zeros" && geometry.pad_before == geometry.pad_after;
}

Tensor library_convolution(const WindowGeometry& geometry, std::int64_t groups, const Tensor& x,
                           const Tensor& weight, const Tensor& bias) {
  return convolve(geometry, groups, x, weight, bias, false);
}

Tensor library_convolution_backward(const WindowGeometry& geometry, std::int64_t groups,
                                    const Tensor& grad_output, const Tensor& weight) {
  return convolve(geometry, groups, grad_output, weight, {}, true);
}

}  // namespace noisefloor
