#pragma once

#include "engine/compute/tensor.h"

// Parts of layers that the CPU runs as one loop each.
namespace noisefloor {

/// x · Φ(x) and its derivative, with x's strides. Only for a tensor that uses_simd.
std::pair<Tensor, Tensor> fused_gelu(const Tensor& x);

/// The softmax of the last axis. It may overwrite `scores`.
Tensor fast_softmax(const Tensor& scores);
/// The gradient of the scores that gave `y`. It may overwrite `grad_y`.
Tensor fast_softmax_backward(const Tensor& y, const Tensor& grad_y);

/// x.sum(1), for x [n, positions, C].
Tensor sum_positions(const Tensor& x);

/// GroupNorm, LayerNorm and RMSNorm of contiguous tensors [n, positions, C] that use_simd.
struct FusedNormalisation {
  std::int64_t groups = 0;  ///< See simd::Normalisation.
  bool centres = true;
  double eps = 0;
  Tensor weight;  ///< This and `bias` may be undefined.
  Tensor bias;

  /// The output, and the statistics that backward needs.
  std::pair<Tensor, Tensor> forward(const Tensor& x) const;

  /// Those of the weight and the bias are each example's, as [n, C].
  struct Gradients {
    Tensor input;
    Tensor weight;
    Tensor bias;
  };
  Gradients backward(const Tensor& x, const Tensor& statistics, const Tensor& grad_y) const;
};

/// One time step of an LSTM, for contiguous tensors that use_simd.
struct FusedLstm {
  Tensor gates;  ///< [n, 4·size]. forward replaces their inputs by their values.
  Tensor memory_before;
  Tensor tanh_memory;  ///< forward makes it.

  /// The hidden state and the memory.
  std::pair<Tensor, Tensor> forward();
  /// Fills `grad_gates`, whose rows may lie apart. Returns the gradient of `memory_before`.
  Tensor backward(const Tensor& grad_hidden, const Tensor& grad_memory,
                  const Tensor& grad_gates) const;
};

}  // namespace noisefloor
