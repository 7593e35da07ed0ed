#pragma once

#include <cstdint>
#include <span>

// Vector loops for the CPU, compiled for several instruction sets and chosen at run time.
namespace noisefloor::simd {

void tanh(const float* x, float* y, std::int64_t count);

/// A stretch of values that is contiguous in both of two arrays. `from` is negative for padding.
struct Run {
  std::int32_t from;
  std::int32_t to;
  std::int32_t length;
};

/// to[run.to + i] = from[run.from + i], or 0 for padding. The runs fill `to`, in order.
void copy_runs(std::span<const Run> runs, std::span<const float> from, std::span<float> to);

/// The transpose of copy_runs: from[run.from + i] += to[run.to + i].
void add_runs_back(std::span<const Run> runs, float* from, const float* to);

/// For one channels-last example. `taps` holds `window` input positions for each output position,
/// negative for padding.
void max_pool(std::span<const std::int32_t> taps, std::int64_t window, std::int64_t channels,
              const float* x, float* y);

/// Adds each output's gradient to the first input of its window that equals the output.
void max_pool_backward(std::span<const std::int32_t> taps, std::int64_t window,
                       std::int64_t channels, const float* x, const float* y, const float* grad_y,
                       float* grad_x);

/// The squared norm. It is summed in blocks, since a running float32 sum of a million squares can
/// be 0.1% short.
float squared_length(const float* row, std::int64_t length);

/// The dot products of `count` rows with each other, as [count, count]. Only those on and below the
/// diagonal need be written.
void lower_gram(const float* rows, std::int64_t count, std::int64_t length, float* result);

/// Σ aᵢ·bᵢ and Σ |aᵢ·bᵢ|, in double precision.
std::pair<double, double> signed_and_absolute_dot(const float* a, const float* b,
                                                  std::int64_t length);

/// sum += Σᵢ factors[i] · row i, for `count` rows that are `stride` apart.
void add_weighted_rows(const float* rows, std::int64_t count, std::int64_t stride,
                       const float* factors, float* sum, std::int64_t length);

}  // namespace noisefloor::simd
