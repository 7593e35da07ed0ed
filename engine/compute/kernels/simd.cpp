#include "engine/compute/kernels/simd.h"

#include <algorithm>
#include <array>
#include <limits>
#include <numbers>

#include "engine/compute/kernels/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/compute/kernels/simd.cpp"
#include <hwy/foreach_target.h>
// This comes after foreach_target.h, as Highway requires.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace noisefloor::simd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::ScalableTag<float>;
constexpr std::int64_t lanes = hn::MaxLanes(Tag());

/// Calls `body(offset, load, store)` over `count` floats, with masked access for the last few.
template <typename Body>
HWY_INLINE void for_vectors(std::int64_t count, const Body& body) {
  const Tag d;
  std::int64_t i = 0;
  for (; i + lanes <= count; i += lanes) {
    body(
        i, [&](const float* p) HWY_ATTR { return hn::LoadU(d, p); },
        [&](auto v, float* p) HWY_ATTR { hn::StoreU(v, d, p); });
  }
  if (i < count) {
    body(
        i, [&](const float* p) HWY_ATTR { return hn::LoadN(d, p, count - i); },
        [&](auto v, float* p) HWY_ATTR { hn::StoreN(v, d, p, count - i); });
  }
}

void Tanh(const float* x, float* y, std::int64_t count) {
  const Tag d;
  const hn::RebindToSigned<decltype(d)> di;
  for_vectors(count, [&](std::int64_t i, auto load, auto store) HWY_ATTR {
    const auto value = load(x + i);
    // With y = 2|x| = k·ln 2 + r, e^y − 1 = 2^k·(e^r − 1) + 2^k − 1. A Taylor series gives the
    // factor e^r − 1.
    const auto twice = hn::Min(hn::Abs(hn::Add(value, value)), hn::Set(d, 30.0F));
    const auto k = hn::NearestInt(hn::Mul(twice, hn::Set(d, std::numbers::log2e_v<float>)));
    const auto r =
        hn::NegMulAdd(hn::ConvertTo(d, k), hn::Set(d, std::numbers::ln2_v<float>), twice);
    auto series = hn::Set(d, 1.0F / 5040);
#pragma GCC unroll 6
    for (const float factorial : {720.0F, 120.0F, 24.0F, 6.0F, 2.0F, 1.0F})
      series = hn::MulAdd(series, r, hn::Set(d, 1 / factorial));
    const auto power = hn::BitCast(d, hn::ShiftLeft<23>(hn::Add(k, hn::Set(di, 127))));
    const auto grown = hn::MulAdd(hn::Mul(series, r), power, hn::Sub(power, hn::Set(d, 1.0F)));
    const auto result = hn::CopySign(hn::Div(grown, hn::Add(grown, hn::Set(d, 2.0F))), value);
    store(hn::IfThenElse(hn::IsNaN(value), value, result), y + i);
  });
}

void CopyRuns(std::span<const Run> runs, std::span<const float> from, std::span<float> to) {
  // Many runs are short, and a masked store takes twenty cycles on some processors. So whole
  // vectors are copied, and the next run overwrites what is too much.
  const hn::CappedTag<float, 8> d;
  constexpr auto width = static_cast<std::int32_t>(hn::MaxLanes(d));
  const std::int64_t last_from = std::ssize(from) - width;
  const std::int64_t last_to = std::ssize(to) - width;
  for (const Run run : runs) {
    float* target = to.data() + run.to;
    if (run.from + run.length > last_from || run.to + run.length > last_to) {
      for (std::int32_t i = 0; i < run.length; ++i)
        target[i] = run.from < 0 ? 0 : from[run.from + i];
    } else if (run.from < 0) {
      for (std::int32_t i = 0; i < run.length; i += width) hn::StoreU(hn::Zero(d), d, target + i);
    } else {
      for (std::int32_t i = 0; i < run.length; i += width)
        hn::StoreU(hn::LoadU(d, &from[run.from + i]), d, target + i);
    }
  }
}

void AddRunsBack(std::span<const Run> runs, float* from, const float* to) {
  for (const Run run : runs) {
    if (run.from < 0) continue;
    for_vectors(run.length, [&](std::int64_t i, auto load, auto store) HWY_ATTR {
      store(hn::Add(load(from + run.from + i), load(to + run.to + i)), from + run.from + i);
    });
  }
}

void MaxPool(std::span<const std::int32_t> taps, std::int64_t window, std::int64_t channels,
             const float* x, float* y) {
  const Tag d;
  for (; !taps.empty(); taps = taps.subspan(window), y += channels) {
    for_vectors(channels, [&](std::int64_t c, auto load, auto store) HWY_ATTR {
      auto best = hn::Set(d, -std::numeric_limits<float>::infinity());
      for (const std::int32_t tap : taps.first(window)) {
        if (tap < 0) continue;
        const auto value = load(x + tap * channels + c);
        best = hn::IfThenElse(hn::Or(hn::Gt(value, best), hn::IsNaN(value)), value, best);
      }
      store(best, y + c);
    });
  }
}

void MaxPoolBackward(std::span<const std::int32_t> taps, std::int64_t window, std::int64_t channels,
                     const float* x, const float* y, const float* grad_y, float* grad_x) {
  for (; !taps.empty(); taps = taps.subspan(window), y += channels, grad_y += channels) {
    for_vectors(channels, [&](std::int64_t c, auto load, auto store) HWY_ATTR {
      const auto best = load(y + c);
      auto unclaimed = load(grad_y + c);
      for (const std::int32_t tap : taps.first(window)) {
        if (tap < 0) continue;
        const auto wins = hn::Eq(load(x + tap * channels + c), best);
        float* target = grad_x + tap * channels + c;
        store(hn::Add(load(target), hn::IfThenElseZero(wins, unclaimed)), target);
        unclaimed = hn::IfThenZeroElse(wins, unclaimed);
      }
    });
  }
}

float SquaredLength(const float* row, std::int64_t length) {
  const Tag d;
  double total = 0;
  for (std::int64_t i = 0; i < length;) {
    const std::int64_t end = std::min(i + 64 * lanes, length);
    auto even = hn::Zero(d);
    auto odd = hn::Zero(d);
    for (; i + 2 * lanes <= end; i += 2 * lanes) {
      even = hn::MulAdd(hn::LoadU(d, row + i), hn::LoadU(d, row + i), even);
      odd = hn::MulAdd(hn::LoadU(d, row + i + lanes), hn::LoadU(d, row + i + lanes), odd);
    }
    total += hn::ReduceSum(d, hn::Add(even, odd));
    for (; i < end; ++i) total += double{row[i]} * row[i];
  }
  return static_cast<float>(total);
}

/// The sum of each of four vectors.
HWY_INLINE std::array<float, 4> four_sums(hn::Vec<Tag> a, hn::Vec<Tag> b, hn::Vec<Tag> c,
                                          hn::Vec<Tag> e) {
  const Tag d;
#if HWY_TARGET == HWY_SCALAR
  return {hn::ReduceSum(d, a), hn::ReduceSum(d, b), hn::ReduceSum(d, c), hn::ReduceSum(d, e)};
#else
  const auto fold = [&](auto x, auto y) HWY_ATTR {
    return hn::Add(hn::InterleaveLower(d, x, y), hn::InterleaveUpper(d, x, y));
  };
  // Each 128 bits then hold a part of all four sums.
  HWY_ALIGN std::array<float, lanes> parts;
  hn::Store(fold(fold(a, c), fold(b, e)), d, parts.data());
  const hn::FixedTag<float, 4> four;
  auto total = hn::Load(four, parts.data());
  for (std::int64_t i = 4; i < lanes; i += 4) total = hn::Add(total, hn::Load(four, &parts[i]));
  std::array<float, 4> sums;
  hn::StoreU(total, four, sums.data());
  return sums;
#endif
}

/// Adds to `result` the dot products of four rows from `top` on with three from `left` on, over the
/// values from `begin` to `end`. Rows past the last are read as the last, and left out.
void add_gram_tile(const float* rows, std::int64_t count, std::int64_t length, std::int64_t top,
                   std::int64_t left, std::int64_t begin, std::int64_t end, float* result) {
  const Tag d;
  const auto row = [&](std::int64_t i) { return rows + std::min(i, count - 1) * length; };
  const std::array tall{row(top), row(top + 1), row(top + 2), row(top + 3)};
  const std::array wide{row(left), row(left + 1), row(left + 2)};
  std::array<hn::Vec<Tag>, 12> sums;
#pragma GCC unroll 12
  for (auto& sum : sums) sum = hn::Zero(d);
  const auto add = [&](auto load) HWY_ATTR {
    const std::array others{load(wide[0]), load(wide[1]), load(wide[2])};
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) {
      const auto own = load(tall[i]);
#pragma GCC unroll 3
      for (int j = 0; j < 3; ++j) sums[3 * i + j] = hn::MulAdd(own, others[j], sums[3 * i + j]);
    }
  };
  std::int64_t k = begin;
  for (; k + lanes <= end; k += lanes)
    add([&](const float* from) HWY_ATTR { return hn::LoadU(d, from + k); });
  if (k < end) add([&](const float* from) HWY_ATTR { return hn::LoadN(d, from + k, end - k); });
#pragma GCC unroll 3
  for (int j = 0; j < 3; ++j) {
    const auto column = four_sums(sums[j], sums[3 + j], sums[6 + j], sums[9 + j]);
    for (int i = 0; i < 4 && top + i < count && left + j < count; ++i)
      result[(top + i) * count + left + j] += column[i];
  }
}

void LowerGram(const float* rows, std::int64_t count, std::int64_t length, float* result) {
  constexpr std::int64_t depth = 512;
  std::fill_n(result, count * count, 0.0F);
  for (std::int64_t begin = 0; begin < length; begin += depth) {
    for (std::int64_t top = 0; top < count; top += 4) {
      for (std::int64_t left = 0; left < std::min(top + 4, count); left += 3)
        add_gram_tile(rows, count, length, top, left, begin, std::min(begin + depth, length),
                      result);
    }
  }
}

std::pair<double, double> SignedAndAbsoluteDot(const float* a, const float* b,
                                               std::int64_t length) {
  const hn::CappedTag<double, 4> d;
  const hn::Rebind<float, decltype(d)> narrow;
  auto sum = hn::Zero(d);
  auto size = hn::Zero(d);
  for (std::int64_t i = 0; i < length; i += hn::MaxLanes(d)) {
    const auto term = hn::Mul(hn::PromoteTo(d, hn::LoadN(narrow, a + i, length - i)),
                              hn::PromoteTo(d, hn::LoadN(narrow, b + i, length - i)));
    sum = hn::Add(sum, term);
    size = hn::Add(size, hn::Abs(term));
  }
  return {hn::ReduceSum(d, sum), hn::ReduceSum(d, size)};
}

void AddWeightedRows(const float* rows, std::int64_t count, std::int64_t stride,
                     const float* factors, float* sum, std::int64_t length) {
  const Tag d;
  // Four rows at a time are few enough streams for the processor to fetch ahead.
  for (std::int64_t first = 0; first < count; first += 4) {
    const std::int64_t last = std::min(first + 4, count);
    std::int64_t j = 0;
    for (; j + lanes <= length; j += lanes) {
      auto total = hn::LoadU(d, sum + j);
      for (std::int64_t i = first; i < last; ++i)
        total = hn::MulAdd(hn::Set(d, factors[i]), hn::LoadU(d, rows + i * stride + j), total);
      hn::StoreU(total, d, sum + j);
    }
    for (; j < length; ++j) {
      for (std::int64_t i = first; i < last; ++i) sum[j] += factors[i] * rows[i * stride + j];
    }
  }
}

}  // namespace
}  // namespace noisefloor::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace noisefloor::simd {

HWY_EXPORT(Tanh);
HWY_EXPORT(CopyRuns);
HWY_EXPORT(AddRunsBack);
HWY_EXPORT(MaxPool);
HWY_EXPORT(MaxPoolBackward);
HWY_EXPORT(SquaredLength);
HWY_EXPORT(LowerGram);
HWY_EXPORT(SignedAndAbsoluteDot);
HWY_EXPORT(AddWeightedRows);

std::pair<double, double> signed_and_absolute_dot(const float* a, const float* b,
                                                  std::int64_t length) {
  return HWY_DYNAMIC_DISPATCH(SignedAndAbsoluteDot)(a, b, length);
}

void tanh(const float* x, float* y, std::int64_t count) { HWY_DYNAMIC_DISPATCH(Tanh)(x, y, count); }

void copy_runs(std::span<const Run> runs, std::span<const float> from, std::span<float> to) {
  HWY_DYNAMIC_DISPATCH(CopyRuns)(runs, from, to);
}

void add_runs_back(std::span<const Run> runs, float* from, const float* to) {
  HWY_DYNAMIC_DISPATCH(AddRunsBack)(runs, from, to);
}

void max_pool(std::span<const std::int32_t> taps, std::int64_t window, std::int64_t channels,
              const float* x, float* y) {
  HWY_DYNAMIC_DISPATCH(MaxPool)(taps, window, channels, x, y);
}

void max_pool_backward(std::span<const std::int32_t> taps, std::int64_t window,
                       std::int64_t channels, const float* x, const float* y, const float* grad_y,
                       float* grad_x) {
  HWY_DYNAMIC_DISPATCH(MaxPoolBackward)(taps, window, channels, x, y, grad_y, grad_x);
}

float squared_length(const float* row, std::int64_t length) {
  return HWY_DYNAMIC_DISPATCH(SquaredLength)(row, length);
}

void lower_gram(const float* rows, std::int64_t count, std::int64_t length, float* result) {
  if (count == 1) {
    *result = squared_length(rows, length);
    return;
  }
  HWY_DYNAMIC_DISPATCH(LowerGram)(rows, count, length, result);
}

void add_weighted_rows(const float* rows, std::int64_t count, std::int64_t stride,
                       const float* factors, float* sum, std::int64_t length) {
  HWY_DYNAMIC_DISPATCH(AddWeightedRows)(rows, count, stride, factors, sum, length);
}

}  // namespace noisefloor::simd
#endif
