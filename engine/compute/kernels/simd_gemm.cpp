#include "engine/compute/kernels/simd_gemm.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "engine/compute/kernels/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/compute/kernels/simd_gemm.cpp"
#include <hwy/foreach_target.h>
// These come after foreach_target.h, as Highway requires.
#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace noisefloor::simd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// A tile of c stays in registers while a panel of b, copied to be contiguous, streams from the
// cache.
using Tag = hn::ScalableTag<float>;
constexpr std::int64_t lanes = hn::MaxLanes(Tag());
constexpr int widest = lanes == 16 ? 4 : 2;  ///< Vectors across a tile: AVX-512 has 32 registers.
constexpr std::int64_t panel_depth = 256;
constexpr int strip_height = 6;
/// Rows of a are taken in bands that stay in the second-level cache while the panels pass.
constexpr std::int64_t band = 48 * strip_height;
constexpr std::int64_t line_floats = 16;

struct Block {
  std::int64_t depth;
  std::int64_t columns;
  const float* panel;
  std::int64_t panel_stride;
};

/// Copies `depth` rows of `columns` values to rows `width` apart, and zeroes the rest of each.
void pack(MatrixView b, std::int64_t depth, std::int64_t columns, std::int64_t width,
          float* panel) {
  const Tag d;
  if (b.column_stride == 1) {
    for (std::int64_t k = 0; k < depth; ++k) {
      for (std::int64_t j = 0; j < width; j += lanes) {
        const float* from = b.data + k * b.row_stride + j;
        hwy::Prefetch(from + width);
        hn::Store(j + lanes <= columns ? hn::LoadU(d, from) : hn::LoadN(d, from, columns - j), d,
                  panel + k * width + j);
      }
    }
    return;
  }
  if (columns < width) std::fill_n(panel, depth * width, 0.0F);
  std::int64_t j = 0;
#if HWY_TARGET != HWY_SCALAR
  // The usual case is a transposed weight, which is copied in blocks of four by four.
  const hn::FixedTag<float, 4> q;
  for (; b.row_stride == 1 && depth % 4 == 0 && j + 4 <= columns; j += 4) {
    for (std::int64_t k = 0; k < depth; k += 4) {
      const auto column = [&](int i) HWY_ATTR {
        return hn::LoadU(q, b.data + (j + i) * b.column_stride + k);
      };
      // Prefetches one cache line of the next four columns, so that all are loaded in time.
      hwy::Prefetch(b.data + (j + 4 + k / 4 % 4) * b.column_stride + k / line_floats * line_floats);
      const auto low_even = hn::InterleaveLower(q, column(0), column(2));
      const auto low_odd = hn::InterleaveLower(q, column(1), column(3));
      const auto high_even = hn::InterleaveUpper(q, column(0), column(2));
      const auto high_odd = hn::InterleaveUpper(q, column(1), column(3));
      float* to = panel + k * width + j;
      hn::Store(hn::InterleaveLower(q, low_even, low_odd), q, to);
      hn::Store(hn::InterleaveUpper(q, low_even, low_odd), q, to + width);
      hn::Store(hn::InterleaveLower(q, high_even, high_odd), q, to + 2 * width);
      hn::Store(hn::InterleaveUpper(q, high_even, high_odd), q, to + 3 * width);
    }
  }
#endif
  for (; j < columns; ++j) {
    for (std::int64_t k = 0; k < depth; ++k)
      panel[k * width + j] = b.data[k * b.row_stride + j * b.column_stride];
  }
}

template <int Rows, int Vectors, typename View>
HWY_NOINLINE void tile(const Block& block, const View& a, const Result& result) {
  const Result c = result;
  const Tag d;
  std::array<hn::Vec<Tag>, static_cast<std::size_t>(Rows) * Vectors> sums;
#pragma GCC unroll 32
  for (auto& sum : sums) sum = hn::Zero(d);
  // The sums are seldom in the cache, and a tile is too short to hide fetching them at its end.
  for (int i = 0; i < Rows; ++i) {
    for (std::int64_t j = 0; j < Vectors * lanes; j += line_floats)
      hwy::Prefetch(c.data + i * c.stride + j);
  }
  std::array<const float*, Rows> rows;
#pragma GCC unroll 8
  for (int i = 0; i < Rows; ++i) rows[i] = a.data + a.row(i);
  const float* panel = block.panel;
  for (std::int64_t k = 0; k < block.depth; ++k, panel += block.panel_stride) {
    const std::int64_t column = a.column(k);
#pragma GCC unroll 8
    for (int i = 0; i < Rows; ++i) {
      const auto value = hn::Set(d, rows[i][column]);
#pragma GCC unroll 4
      for (int j = 0; j < Vectors; ++j) {
        sums[i * Vectors + j] =
            hn::MulAdd(value, hn::LoadU(d, panel + j * lanes), sums[i * Vectors + j]);
      }
    }
  }
  const std::int64_t last = block.columns - (Vectors - 1) * lanes;
#pragma GCC unroll 32
  for (int place = 0; place < Rows * Vectors; ++place) {
    const Result to = c.from(place / Vectors, place % Vectors * lanes);
    const auto sum = sums[place];
    if (place % Vectors < Vectors - 1 || last == lanes) {
      hn::StoreU(c.addend != nullptr ? hn::Add(sum, hn::LoadU(d, to.addend)) : sum, d, to.data);
    } else {
      hn::StoreN(c.addend != nullptr ? hn::Add(sum, hn::LoadN(d, to.addend, last)) : sum, d,
                 to.data, last);
    }
  }
}

/// The rows of a, in strips of `strip_height`.
struct Strips {
  MatrixView first;
  std::int64_t strip_stride;

  MatrixView operator[](std::int64_t strip) const {
    return {first.data + strip * strip_stride, first.row_stride, first.column_stride};
  }
};

struct IndexedStrips {
  IndexedView first;

  IndexedView operator[](std::int64_t strip) const { return first.from(strip * strip_height, 0); }
};

/// Copies an `a` whose columns are contiguous into strips. In place, each step along a row would
/// touch another cache line, often in the same few cache sets.
Strips pack_strips(MatrixView a, std::int64_t rows, std::int64_t depth) {
  const std::int64_t strip_stride = depth * strip_height + line_floats;
  thread_local std::vector<float> scratch(band * (panel_depth + line_floats));
  float* packed = scratch.data();
  for (std::int64_t k = 0; k < depth; ++k) {
    const float* from = a.data + k * a.column_stride;
    float* to = packed + k * strip_height;
    std::int64_t i = 0;
    for (; i + strip_height <= rows; i += strip_height, to += strip_stride)
      std::memcpy(to, from + i, strip_height * sizeof(float));
    for (; i < rows; ++i) *to++ = from[i];
  }
  return {{packed, 1, strip_height}, strip_stride};
}

Strips strips_of(MatrixView a, std::int64_t rows, std::int64_t depth, std::int64_t n) {
  if (a.row_stride == 1 && a.column_stride >= 64 && n >= 4 * widest * lanes)
    return pack_strips(a, rows, depth);
  return {a, a.row(strip_height)};
}

IndexedStrips strips_of(IndexedView a, std::int64_t /*rows*/, std::int64_t /*depth*/,
                        std::int64_t /*n*/) {
  return {a};
}

template <int Vectors, typename Rows>
void multiply_panel(const Block& block, std::int64_t rows, const Rows& a, const Result& c) {
  if constexpr (Vectors > 1) {
    if (block.columns <= (Vectors - 1) * lanes)
      return multiply_panel<Vectors - 1>(block, rows, a, c);
  }
  using View = decltype(a.first);
  constexpr std::array tiles{tile<1, Vectors, View>, tile<2, Vectors, View>,
                             tile<3, Vectors, View>, tile<4, Vectors, View>,
                             tile<5, Vectors, View>, tile<6, Vectors, View>};
  static_assert(tiles.size() == strip_height);
  for (std::int64_t strip = 0, done = 0; done < rows; ++strip, done += strip_height)
    tiles[std::min<std::int64_t>(rows - done, strip_height) - 1](block, a[strip], c.from(done, 0));
}

template <typename View>
void multiply(std::int64_t m, std::int64_t n, std::int64_t k, View a, MatrixView b,
              const Result& c) {
  HWY_ALIGN std::array<float, panel_depth * widest * lanes> panel;
  for (std::int64_t top = 0; top < m; top += band) {
    const std::int64_t rows = std::min(band, m - top);
    for (std::int64_t start = 0; start < k; start += panel_depth) {
      const std::int64_t depth = std::min(panel_depth, k - start);
      const auto strips = strips_of(a.from(top, start), rows, depth, n);
      for (std::int64_t left = 0; left < n; left += widest * lanes) {
        const std::int64_t columns = std::min(widest * lanes, n - left);
        const std::int64_t width = (columns + lanes - 1) / lanes * lanes;
        Block block{depth, columns, b.data + start * b.row_stride + left * b.column_stride,
                    b.row_stride};
        // Short rows of whole vectors are read in place, which is as fast as a packed panel.
        if (b.column_stride != 1 || columns < width || b.row_stride > 128) {
          pack({block.panel, b.row_stride, b.column_stride}, depth, columns, width, panel.data());
          block.panel = panel.data();
          block.panel_stride = width;
        }
        multiply_panel<widest>(
            block, rows, strips,
            (start == 0 ? c : Result{c.data, c.stride, c.data, c.stride}).from(top, left));
      }
    }
  }
}

void Gemm(std::int64_t m, std::int64_t n, std::int64_t k, MatrixView a, MatrixView b,
          const Result& c) {
  multiply(m, n, k, a, b, c);
}

void IndexedGemm(std::int64_t m, std::int64_t n, std::int64_t k, IndexedView a, MatrixView b,
                 const Result& c) {
  multiply(m, n, k, a, b, c);
}

}  // namespace
}  // namespace noisefloor::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace noisefloor::simd {

HWY_EXPORT(Gemm);
HWY_EXPORT(IndexedGemm);

void gemm(std::int64_t m, std::int64_t n, std::int64_t k, IndexedView a, MatrixView b,
          const Result& c) {
  HWY_DYNAMIC_DISPATCH(IndexedGemm)(m, n, k, a, b, c);
}

void gemm(std::int64_t m, std::int64_t n, std::int64_t k, MatrixView a, MatrixView b,
          const Result& c) {
  HWY_DYNAMIC_DISPATCH(Gemm)(m, n, k, a, b, c);
}

}  // namespace noisefloor::simd
#endif
