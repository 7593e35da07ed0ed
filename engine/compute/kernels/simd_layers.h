#pragma once

#include <cstdint>

// Whole layers as single vector loops, where ATen's operators would each pass over the memory.
// fused_layers.h wraps them for tensors.
namespace noisefloor::simd {

/// y = x · Φ(x), and its derivative, both to within 3e-7 · max(|x|, 1).
void gelu(const float* x, float* y, float* slope, std::int64_t count);

/// Replaces a row by its softmax.
void softmax(float* row, std::int64_t length);
/// Replaces the gradient of a softmax's result `y` by that of its input.
void softmax_backward(const float* y, float* gradient, std::int64_t length);

/// sums = the sum of `count` rows.
void sum_rows(const float* rows, std::int64_t count, std::int64_t length, float* sums);

/// One example of a normalisation: `positions` rows of `channels` values.
struct Normalisation {
  std::int64_t positions;
  std::int64_t channels;
  /// Each group of channels is normalised over all positions. With 0, each position is normalised.
  std::int64_t groups;
  bool centres;
  float eps;
  const float* weight;
  const float* bias;

  /// The means, and then the inverse deviations: one for each channel, or for each position.
  std::int64_t statistics() const { return 2 * (groups > 0 ? channels : positions); }
};

void normalise(const Normalisation& how, const float* x, float* y, float* statistics);

struct NormalisationGradients {
  float* input;
  float* weight;
  float* bias;
};

void normalise_backward(const Normalisation& how, const float* x, const float* statistics,
                        const float* grad_y, const NormalisationGradients& gradients);

/// One example's step of an LSTM with `size` units, with PyTorch's order of gates.
struct LstmStep {
  std::int64_t size;
  float* gates;  ///< The forward pass replaces their inputs by their values.
  const float* memory_before;
  float* tanh_memory;
};

void lstm(const LstmStep& step, float* memory, float* hidden);
void lstm_backward(const LstmStep& step, const float* grad_hidden, const float* grad_memory,
                   float* grad_gates, float* grad_memory_before);

}  // namespace noisefloor::simd
