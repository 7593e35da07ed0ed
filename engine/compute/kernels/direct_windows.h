#pragma once

#include "engine/compute/kernels/windows.h"

namespace noisefloor {

/// Matrix products that read a convolution's windows in place, without im2col. A copy of the
/// windows is several times the input's size, and pushes all else out of the cache. For the CPU
/// only.
class DirectWindows {
 public:
  /// Whether the padded input is at most twice the size of the copied windows. It is larger when a
  /// long stride skips most of the input.
  static bool suits(const WindowGeometry& geometry);

  DirectWindows(const WindowGeometry& geometry, std::int64_t channels);

  /// Pads x [n, inputs, C], as multiply and correlate expect it.
  Tensor padded(const Tensor& x) const { return padding_.gather(x); }

  /// windows·weightᵀ + bias as [n, outputs, p], for weight [p, taps·C]. `bias` may be undefined.
  Tensor multiply(const Tensor& padded, const Tensor& weight, const Tensor& bias) const;

  /// Each example's windowsᵀ·g as [n, taps·C, p], for g [n, outputs, p].
  Tensor correlate(const Tensor& padded, const Tensor& g) const;

 private:
  Windows padding_;
  std::vector<std::int64_t> corners_;  ///< Where each window starts in a padded example.
  std::vector<std::int64_t> offsets_;  ///< Where each of a window's values is, from its start.
};

}  // namespace noisefloor
