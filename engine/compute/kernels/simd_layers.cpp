#include "engine/compute/kernels/simd_layers.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <vector>

#include "engine/compute/kernels/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/compute/kernels/simd_layers.cpp"
#include <hwy/foreach_target.h>
// This comes after foreach_target.h, as Highway requires.
#include <hwy/highway.h>

// The compiler makes vectors of these loops, once for each of Highway's targets.
HWY_BEFORE_NAMESPACE();
namespace noisefloor::simd::HWY_NAMESPACE {
namespace {

/// eˣ − 1 is `power` · `series` + `power` − 1.
struct Exponential {
  float power;
  float series;
};

/// With x = k·ln 2 + r, gives 2ᵏ and eʳ − 1. A NaN stays one.
HWY_INLINE Exponential split_exponential(float x) {
  constexpr float rounding = 0x1.8p23F;
  const float bounded = x < -87 ? -87 : x > 87 ? 87 : x;
  const float shifted = bounded * std::numbers::log2e_v<float> + rounding;
  const float r = bounded - (shifted - rounding) * std::numbers::ln2_v<float>;
  const float s = r * r;
  return {std::bit_cast<float>((std::bit_cast<std::uint32_t>(shifted) + 127) << 23),
          r + s * (0.5F + r * (1.0F / 6) + s * (1.0F / 24 + r * (1.0F / 120) + s * (1.0F / 720)))};
}

HWY_INLINE float exponential(float x) {
  const auto [power, series] = split_exponential(x);
  return power * series + power;
}

HWY_INLINE float sigmoid(float x) { return 1 / (1 + exponential(-x)); }

HWY_INLINE float tanh_of(float x) {
  const auto [power, series] = split_exponential(2 * x);
  const float grown = power * series + (power - 1);
  return grown / (grown + 2);
}

void Gelu(const float* x, float* y, float* slope, std::int64_t count) {
#pragma omp simd
  for (std::int64_t i = 0; i < count; ++i) {
    // The normal tail by Abramowitz and Stegun's formula 26.2.17.
    const float value = x[i];
    const float size = std::abs(value);
    const float density = size > 12 ? 0 : exponential(-0.5F * value * value) * 0.39894228F;
    const float t = 1 / (1 + 0.2316419F * size);
    const float tail =
        density * t *
        (0.319381530F +
         t * (-0.356563782F + t * (1.781477937F + t * (-1.821255978F + t * 1.330274429F))));
    const float below = value > 0 ? 1 - tail : tail;
    y[i] = value * below;
    slope[i] = below + value * density;
  }
}

void Softmax(float* row, std::int64_t length) {
  float greatest = -INFINITY;
#pragma omp simd reduction(max : greatest)
  for (std::int64_t i = 0; i < length; ++i) greatest = row[i] > greatest ? row[i] : greatest;
  float total = 0;
#pragma omp simd reduction(+ : total)
  for (std::int64_t i = 0; i < length; ++i) {
    // A masked position must get exactly nothing.
    const float value = row[i] - greatest < -80 ? 0 : exponential(row[i] - greatest);
    row[i] = value;
    total += value;
  }
  const float scale = 1 / total;
#pragma omp simd
  for (std::int64_t i = 0; i < length; ++i) row[i] *= scale;
}

void SoftmaxBackward(const float* y, float* gradient, std::int64_t length) {
  float along = 0;
#pragma omp simd reduction(+ : along)
  for (std::int64_t i = 0; i < length; ++i) along += y[i] * gradient[i];
#pragma omp simd
  for (std::int64_t i = 0; i < length; ++i) gradient[i] = y[i] * (gradient[i] - along);
}

/// sums[c] = Σ term(the place of row r and column c, c) over the rows.
template <typename Term>
HWY_INLINE void sum_columns(std::int64_t count, std::int64_t length, float* sums,
                            const Term& term) {
  std::fill_n(sums, length, 0.0F);
  std::int64_t row = 0;
  for (; row + 4 <= count; row += 4) {
#pragma omp simd
    for (std::int64_t c = 0; c < length; ++c) {
      const std::int64_t i = row * length + c;
      sums[c] +=
          (term(i, c) + term(i + length, c)) + (term(i + 2 * length, c) + term(i + 3 * length, c));
    }
  }
  for (; row < count; ++row) {
#pragma omp simd
    for (std::int64_t c = 0; c < length; ++c) sums[c] += term(row * length + c, c);
  }
}

void SumRows(const float* rows, std::int64_t count, std::int64_t length, float* sums) {
  sum_columns(count, length, sums, [=](std::int64_t i, std::int64_t) HWY_ATTR { return rows[i]; });
}

/// Replaces each channel's sum over the positions by the mean of its group.
void to_group_means(const Normalisation& how, float* sums) {
  const std::int64_t size = how.channels / how.groups;
  const float share = 1 / static_cast<float>(size * how.positions);
  for (float* group = sums; group < sums + how.channels; group += size) {
    float total = 0;
    for (std::int64_t c = 0; c < size; ++c) total += group[c];
    std::fill_n(group, size, total * share);
  }
}

void normalise_groups(const Normalisation how, const float* x, float* y, float* mean) {
  float* scale = mean + how.channels;
  SumRows(x, how.positions, how.channels, mean);
  to_group_means(how, mean);
  sum_columns(how.positions, how.channels, scale, [=](std::int64_t i, std::int64_t c) HWY_ATTR {
    return (x[i] - mean[c]) * (x[i] - mean[c]);
  });
  to_group_means(how, scale);
#pragma omp simd
  for (std::int64_t c = 0; c < how.channels; ++c) scale[c] = 1 / std::sqrt(scale[c] + how.eps);
  for (std::int64_t row = 0; row < how.positions; ++row, x += how.channels, y += how.channels) {
#pragma omp simd
    for (std::int64_t c = 0; c < how.channels; ++c)
      y[c] = (x[c] - mean[c]) * scale[c] * how.weight[c] + how.bias[c];
  }
}

void groups_backward(const Normalisation how, const float* x, const float* mean, const float* g,
                     NormalisationGradients grad) {
  const float* scale = mean + how.channels;
  SumRows(g, how.positions, how.channels, grad.bias);
  sum_columns(how.positions, how.channels, grad.weight,
              [=](std::int64_t i, std::int64_t c)
                  HWY_ATTR { return g[i] * ((x[i] - mean[c]) * scale[c]); });
  thread_local std::vector<float> scratch;
  scratch.resize(2 * how.channels);
  float* shift = scratch.data();
  float* slope = shift + how.channels;
#pragma omp simd
  for (std::int64_t c = 0; c < how.channels; ++c) {
    shift[c] = grad.bias[c] * how.weight[c];
    slope[c] = grad.weight[c] * how.weight[c];
  }
  to_group_means(how, shift);
  to_group_means(how, slope);
  for (std::int64_t first = 0; first < how.positions * how.channels; first += how.channels) {
#pragma omp simd
    for (std::int64_t c = 0; c < how.channels; ++c) {
      const float normal = (x[first + c] - mean[c]) * scale[c];
      grad.input[first + c] =
          scale[c] * (g[first + c] * how.weight[c] - shift[c] - normal * slope[c]);
    }
  }
}

void normalise_rows(const Normalisation how, const float* x, float* y, float* statistics) {
  const float share = 1 / static_cast<float>(how.channels);
  for (std::int64_t row = 0; row < how.positions; ++row, x += how.channels, y += how.channels) {
    float mean = 0;
#pragma omp simd reduction(+ : mean)
    for (std::int64_t c = 0; c < how.channels; ++c) mean += x[c];
    mean = how.centres ? mean * share : 0;
    float squares = 0;
#pragma omp simd reduction(+ : squares)
    for (std::int64_t c = 0; c < how.channels; ++c) squares += (x[c] - mean) * (x[c] - mean);
    const float scale = 1 / std::sqrt(squares * share + how.eps);
#pragma omp simd
    for (std::int64_t c = 0; c < how.channels; ++c)
      y[c] = (x[c] - mean) * scale * how.weight[c] + how.bias[c];
    statistics[row] = mean;
    statistics[how.positions + row] = scale;
  }
}

void rows_backward(const Normalisation how, const float* x, const float* statistics, const float* g,
                   NormalisationGradients grad) {
  const float share = 1 / static_cast<float>(how.channels);
  std::fill_n(grad.weight, how.channels, 0.0F);
  std::fill_n(grad.bias, how.channels, 0.0F);
  for (std::int64_t row = 0; row < how.positions; ++row) {
    const std::int64_t first = row * how.channels;
    const float mean = statistics[row];
    const float scale = statistics[how.positions + row];
    float shift = 0;
    float slope = 0;
#pragma omp simd reduction(+ : shift, slope)
    for (std::int64_t c = 0; c < how.channels; ++c) {
      const float own = g[first + c];
      const float along = own * ((x[first + c] - mean) * scale);
      grad.weight[c] += along;
      grad.bias[c] += own;
      shift += own * how.weight[c];
      slope += along * how.weight[c];
    }
    shift = how.centres ? shift * share : 0;
    slope *= share;
#pragma omp simd
    for (std::int64_t c = 0; c < how.channels; ++c) {
      const float normal = (x[first + c] - mean) * scale;
      grad.input[first + c] = scale * (g[first + c] * how.weight[c] - shift - normal * slope);
    }
  }
}

void Normalise(const Normalisation& how, const float* x, float* y, float* statistics) {
  (how.groups > 0 ? normalise_groups : normalise_rows)(how, x, y, statistics);
}

void NormaliseBackward(const Normalisation& how, const float* x, const float* statistics,
                       const float* grad_y, const NormalisationGradients& gradients) {
  (how.groups > 0 ? groups_backward : rows_backward)(how, x, statistics, grad_y, gradients);
}

void Lstm(const LstmStep& step, float* memory, float* hidden) {
  const std::int64_t size = step.size;
  float* gates = step.gates;
  const float* before = step.memory_before;
  float* tanh_memory = step.tanh_memory;
  // Short loops let the processor overlap more of these long chains of dependent operations.
  for (const std::int64_t gate : {0, 1, 3}) {
#pragma omp simd
    for (std::int64_t i = gate * size; i < (gate + 1) * size; ++i) gates[i] = sigmoid(gates[i]);
  }
#pragma omp simd
  for (std::int64_t i = 0; i < size; ++i) {
    gates[2 * size + i] = tanh_of(gates[2 * size + i]);
    memory[i] = gates[size + i] * before[i] + gates[i] * gates[2 * size + i];
  }
#pragma omp simd
  for (std::int64_t i = 0; i < size; ++i) {
    tanh_memory[i] = tanh_of(memory[i]);
    hidden[i] = gates[3 * size + i] * tanh_memory[i];
  }
}

void LstmBackward(const LstmStep& step, const float* grad_hidden, const float* grad_memory,
                  float* grad_gates, float* grad_memory_before) {
  const std::int64_t size = step.size;
  const float* gates = step.gates;
  const float* before = step.memory_before;
  const float* tanh_memory = step.tanh_memory;
#pragma omp simd
  for (std::int64_t i = 0; i < size; ++i) {
    const float input = gates[i];
    const float forget = gates[size + i];
    const float candidate = gates[2 * size + i];
    const float output = gates[3 * size + i];
    const float grad =
        grad_memory[i] + grad_hidden[i] * output * (1 - tanh_memory[i] * tanh_memory[i]);
    grad_gates[i] = grad * candidate * input * (1 - input);
    grad_gates[size + i] = grad * before[i] * forget * (1 - forget);
    grad_gates[2 * size + i] = grad * input * (1 - candidate * candidate);
    grad_gates[3 * size + i] = grad_hidden[i] * tanh_memory[i] * output * (1 - output);
    grad_memory_before[i] = grad * forget;
  }
}

}  // namespace
}  // namespace noisefloor::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace noisefloor::simd {

HWY_EXPORT(Gelu);
HWY_EXPORT(Softmax);
HWY_EXPORT(SoftmaxBackward);
HWY_EXPORT(SumRows);
HWY_EXPORT(Normalise);
HWY_EXPORT(NormaliseBackward);
HWY_EXPORT(Lstm);
HWY_EXPORT(LstmBackward);

void gelu(const float* x, float* y, float* slope, std::int64_t count) {
  HWY_DYNAMIC_DISPATCH(Gelu)(x, y, slope, count);
}

void softmax(float* row, std::int64_t length) { HWY_DYNAMIC_DISPATCH(Softmax)(row, length); }

void softmax_backward(const float* y, float* gradient, std::int64_t length) {
  HWY_DYNAMIC_DISPATCH(SoftmaxBackward)(y, gradient, length);
}

void sum_rows(const float* rows, std::int64_t count, std::int64_t length, float* sums) {
  HWY_DYNAMIC_DISPATCH(SumRows)(rows, count, length, sums);
}

void normalise(const Normalisation& how, const float* x, float* y, float* statistics) {
  HWY_DYNAMIC_DISPATCH(Normalise)(how, x, y, statistics);
}

void normalise_backward(const Normalisation& how, const float* x, const float* statistics,
                        const float* grad_y, const NormalisationGradients& gradients) {
  HWY_DYNAMIC_DISPATCH(NormaliseBackward)(how, x, statistics, grad_y, gradients);
}

void lstm(const LstmStep& step, float* memory, float* hidden) {
  HWY_DYNAMIC_DISPATCH(Lstm)(step, memory, hidden);
}

void lstm_backward(const LstmStep& step, const float* grad_hidden, const float* grad_memory,
                   float* grad_gates, float* grad_memory_before) {
  HWY_DYNAMIC_DISPATCH(LstmBackward)(step, grad_hidden, grad_memory, grad_gates,
                                     grad_memory_before);
}

}  // namespace noisefloor::simd
#endif
