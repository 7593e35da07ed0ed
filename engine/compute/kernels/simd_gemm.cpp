#include "engine/compute/kernels/simd_gemm.h"

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

#include <hwy/aligned_allocator.h>

#define NOISEFLOOR_WITH_BFLOAT16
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

// A tile of c stays in registers. A strip of a's rows stays in the first-level cache while the
// panels of a block of b, copied to be contiguous, stream from the second. So c is written along
// its rows, as the processor's prefetcher expects.
using Tag = hn::ScalableTag<float>;
constexpr std::int64_t lanes = hn::MaxLanes(Tag());
constexpr int widest = lanes == 16 ? 4 : 2;  ///< Vectors across a tile: AVX-512 has 32 registers.
constexpr std::int64_t panel_width = widest * lanes;
constexpr std::int64_t most_depth = 256;
constexpr std::int64_t block_floats = 256 * 256;
constexpr int strip_height = 6;
constexpr std::int64_t line_floats = 16;

/// `depth` rows of `columns` values. Panel i begins `i · panel_step` after `data`.
struct Block {
  std::int64_t depth;
  std::int64_t columns;
  const float* data;
  std::int64_t row_stride;
  std::int64_t panel_step;
};

/// Copies one panel of a b whose rows are not contiguous.
void pack_columns(MatrixView b, std::int64_t depth, std::int64_t columns, float* panel) {
  if (columns < panel_width) std::fill_n(panel, depth * panel_width, 0.0F);
  std::int64_t j = 0;
  std::int64_t done = 0;
#if HWY_TARGET != HWY_SCALAR
  // The usual case is a transposed weight. Each 128-bit part of a vector turns a block of 4×4.
  const hn::CappedTag<float, 8> d;
  const hn::Repartition<double, decltype(d)> pairs;
  constexpr std::int64_t step = hn::MaxLanes(d);
  if (b.row_stride == 1) done = depth / 4 * 4;
  for (; done > 0 && j + step <= columns; j += step) {
    for (std::int64_t k = 0; k < done; k += 4) {
      const auto column = [&](int i) HWY_ATTR {
        const float* from = b.data + (j + i) * b.column_stride + k;
#if HWY_MAX_BYTES > 16
        const hn::Half<decltype(d)> half;
        return hn::Combine(d, hn::LoadU(half, from + 4 * b.column_stride), hn::LoadU(half, from));
#else
        return hn::LoadU(d, from);
#endif
      };
      // Prefetches a part of the next columns, so that all are loaded in time.
      for (int i = 0; i < step; i += 4)
        hwy::Prefetch(b.data + (j + step + i + k / 4 % 4) * b.column_stride +
                      k / line_floats * line_floats);
      const auto store = [&](int row, auto first, auto second) HWY_ATTR {
        const auto x = hn::BitCast(pairs, first);
        const auto y = hn::BitCast(pairs, second);
        float* to = panel + (k + row) * panel_width + j;
        hn::Store(hn::BitCast(d, hn::InterleaveLower(pairs, x, y)), d, to);
        hn::Store(hn::BitCast(d, hn::InterleaveUpper(pairs, x, y)), d, to + panel_width);
      };
      const std::array four{column(0), column(1), column(2), column(3)};
      store(0, hn::InterleaveLower(d, four[0], four[1]), hn::InterleaveLower(d, four[2], four[3]));
      store(2, hn::InterleaveUpper(d, four[0], four[1]), hn::InterleaveUpper(d, four[2], four[3]));
    }
  }
#endif
  for (std::int64_t i = 0; i < columns; ++i) {
    for (std::int64_t k = i < j ? done : 0; k < depth; ++k)
      panel[k * panel_width + i] = b.data[b.row(k) + b.column(i)];
  }
}

/// Copies a block of b into panels, with zeros after its last column.
void pack(MatrixView b, const Block& block, float* panels) {
  const Tag d;
  const std::int64_t depth = block.depth;
  const std::int64_t columns = block.columns;
  const std::int64_t panel_step = block.panel_step;
  if (b.column_stride != 1) {
    for (std::int64_t left = 0; left < columns; left += panel_width) {
      pack_columns(b.from(0, left), depth, std::min(panel_width, columns - left),
                   panels + left / panel_width * panel_step);
    }
    return;
  }
  for (std::int64_t k = 0; k < depth; ++k) {
    const float* from = b.data + b.row(k);
    float* to = panels + k * panel_width;
    std::int64_t left = 0;
    for (; left + panel_width <= columns; left += panel_width, to += panel_step) {
#pragma GCC unroll 4
      for (std::int64_t j = 0; j < panel_width; j += lanes) {
        if (j % line_floats == 0) hwy::Prefetch(from + b.row(2) + left + j);
        hn::Store(hn::LoadU(d, from + left + j), d, to + j);
      }
    }
    for (; left < columns; left += lanes, to += lanes)
      hn::Store(hn::LoadN(d, from + left, columns - left), d, to);
  }
}

/// A matrix whose elements are each two bfloat16 values, which follow each other along k.
struct PairView : MatrixView {
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): a part must keep this type.
  PairView from(std::int64_t i, std::int64_t j) const { return {MatrixView::from(i, j)}; }
};

/// sum + a·b, for the elements of a `View`.
template <typename View>
HWY_INLINE hn::Vec<Tag> multiply_add(hn::Vec<Tag> a, hn::Vec<Tag> b, hn::Vec<Tag> sum) {
  if constexpr (!std::is_same_v<View, PairView>) {
    return hn::MulAdd(a, b, sum);
  } else {
#if HWY_NATIVE_DOT_BF16
    const hn::Repartition<hwy::bfloat16_t, Tag> halves;
    auto other = hn::Zero(Tag());
    sum = hn::ReorderWidenMulAccumulate(Tag(), hn::BitCast(halves, a), hn::BitCast(halves, b), sum,
                                        other);
    return hn::RearrangeToOddPlusEven(sum, other);
#else
    const hn::RebindToUnsigned<Tag> words;
    const auto low = [&](auto v) HWY_ATTR {
      return hn::BitCast(Tag(), hn::ShiftLeft<16>(hn::BitCast(words, v)));
    };
    const auto high = [&](auto v) HWY_ATTR {
      return hn::And(v, hn::BitCast(Tag(), hn::Set(words, 0xFFFF'0000)));
    };
    return hn::MulAdd(high(a), high(b), hn::MulAdd(low(a), low(b), sum));
#endif
  }
}

/// Multiplies `Rows` rows of a by the panels from column `left` on, up to column `end`.
template <int Rows, int Vectors, bool IsWhole, typename View>
HWY_NOINLINE void tiles(const Block& block, const View& a, const Result& result, std::int64_t left,
                        std::int64_t end) {
  const Tag d;
  std::array<const float*, Rows> rows;
#pragma GCC unroll 8
  for (int i = 0; i < Rows; ++i) rows[i] = a.data + a.row(i);
  for (; left < end; left += panel_width) {
    std::array<hn::Vec<Tag>, static_cast<std::size_t>(Rows) * Vectors> sums;
#pragma GCC unroll 32
    for (auto& sum : sums) sum = hn::Zero(d);
    // The sums are seldom in the cache, and a tile is too short to hide fetching them at its end.
#pragma GCC unroll 8
    for (int i = 0; i < Rows; ++i) {
      for (std::int64_t j = 0; j < Vectors * lanes; j += line_floats)
        hwy::Prefetch(result.data + i * result.stride + left + j);
    }
    const float* panel = block.data + left / panel_width * block.panel_step;
#pragma GCC unroll 2
    for (std::int64_t k = 0; k < block.depth; ++k, panel += block.row_stride) {
      const std::int64_t column = a.column(k);
#pragma GCC unroll 8
      for (int i = 0; i < Rows; ++i) {
        const auto value = hn::Set(d, rows[i][column]);
#pragma GCC unroll 4
        for (int j = 0; j < Vectors; ++j) {
          sums[i * Vectors + j] =
              multiply_add<View>(value, hn::LoadU(d, panel + j * lanes), sums[i * Vectors + j]);
        }
      }
    }
    const Result c = result.from(0, left);
    const std::int64_t last = end - left - (Vectors - 1) * lanes;
    if (c.addend != nullptr) {
#pragma GCC unroll 32
      for (int place = 0; place < Rows * Vectors; ++place) {
        const float* from = c.addend + place / Vectors * c.addend_stride + place % Vectors * lanes;
        const bool is_whole = IsWhole || place % Vectors < Vectors - 1;
        sums[place] =
            hn::Add(sums[place], is_whole ? hn::LoadU(d, from) : hn::LoadN(d, from, last));
      }
    }
#pragma GCC unroll 32
    for (int place = 0; place < Rows * Vectors; ++place) {
      float* to = c.data + place / Vectors * c.stride + place % Vectors * lanes;
      IsWhole || place % Vectors < Vectors - 1 || last == lanes
          ? hn::StoreU(sums[place], d, to)
          : hn::StoreN(sums[place], d, to, last);
    }
  }
}

/// The columns from `left` on, which are fewer than a panel's.
template <int Rows, int Vectors, typename View>
void last_tile(const Block& block, const View& a, const Result& c, std::int64_t left) {
  if constexpr (Vectors > 1) {
    if (block.columns - left <= (Vectors - 1) * lanes)
      return last_tile<Rows, Vectors - 1>(block, a, c, left);
  }
  tiles<Rows, Vectors, false>(block, a, c, left, block.columns);
}

template <int Rows, typename View>
void multiply_strip(const Block& block, const View& a, const Result& c) {
  const std::int64_t whole = block.columns / panel_width * panel_width;
  if (whole > 0) tiles<Rows, widest, true>(block, a, c, 0, whole);
  if (whole < block.columns) last_tile<Rows, widest>(block, a, c, whole);
}

template <typename View>
void multiply_rows(const Block& block, std::int64_t rows, const View& a, const Result& c) {
  constexpr std::array strips{multiply_strip<1, View>, multiply_strip<2, View>,
                              multiply_strip<3, View>, multiply_strip<4, View>,
                              multiply_strip<5, View>, multiply_strip<6, View>};
  static_assert(strips.size() == strip_height);
  for (std::int64_t done = 0; done < rows;) {
    // A strip of one or two rows leaves the processor waiting, so the last two share the rows.
    const std::int64_t left = rows - done;
    const std::int64_t height = left <= strip_height ? left : left < 10 ? left / 2 : strip_height;
    strips[height - 1](block, a.from(done, 0), c.from(done, 0));
    done += height;
  }
}

void multiply_block(const Block& block, std::int64_t rows, IndexedView a, const Result& c) {
  multiply_rows(block, rows, a, c);
}

template <typename View>
void multiply_block(const Block& block, std::int64_t rows, View a, const Result& c) {
  if (a.row_stride != 1 || a.column_stride < 128 || block.columns < 4 * panel_width)
    return multiply_rows(block, rows, a, c);
  // An `a` whose columns are contiguous is copied in bands. In place, each step along a row would
  // touch another cache line, in the same few cache sets.
  constexpr std::int64_t band = 8 * strip_height;
  HWY_ALIGN std::array<float, band * most_depth> copy;
  const Tag d;
  for (std::int64_t top = 0; top < rows; top += band) {
    const std::int64_t height = std::min(band, rows - top);
    for (std::int64_t k = 0; k < block.depth; ++k) {
      const float* from = a.data + top + a.column(k);
      for (std::int64_t i = 0; i <= band; i += line_floats) hwy::Prefetch(from + a.column(12) + i);
      if (height < band) {
        std::copy_n(from, height, &copy[k * band]);
        continue;
      }
#pragma GCC unroll 12
      for (std::int64_t i = 0; i < band; i += lanes)
        hn::Store(hn::LoadU(d, from + i), d, &copy[k * band + i]);
    }
    multiply_rows(block, height, View{MatrixView{copy.data(), 1, band}}, c.from(top, 0));
  }
}

/// The least size that cuts `count` into no more parts than `most` does, as a multiple of `unit`.
std::int64_t even_part(std::int64_t count, std::int64_t most, std::int64_t unit) {
  const std::int64_t parts = (count + most - 1) / most;
  return ((count + parts - 1) / parts + unit - 1) / unit * unit;
}

template <typename View>
void multiply(std::int64_t m, std::int64_t n, std::int64_t k, View a, MatrixView b, const Result& c,
              PackedMatrix* kept = nullptr) {
  if (n == 0) return;
  constexpr std::int64_t most_columns = 1024;
  thread_local const auto panels =
      hwy::AllocateAligned<float>(block_floats + most_columns * line_floats);
  const std::int64_t deepest = even_part(k, most_depth, 4);
  const std::int64_t broadest = even_part(
      n, std::min(block_floats / deepest / panel_width * panel_width, most_columns), panel_width);
  float* next = kept != nullptr ? kept->data : panels.get();
  for (std::int64_t left = 0; left < n; left += broadest) {
    const std::int64_t columns = std::min(broadest, n - left);
    for (std::int64_t start = 0; start < k; start += deepest) {
      const std::int64_t depth = std::min(deepest, k - start);
      const MatrixView part = b.from(start, left);
      // Short rows of whole vectors are read in place, which is as fast as a packed panel.
      const bool is_in_place = b.column_stride == 1 && columns % lanes == 0 && b.row_stride <= 64;
      Block block{depth, columns, part.data, b.row_stride, panel_width};
      if (!is_in_place) {
        // The spare line keeps the panels in different sets of the cache.
        block = {depth, columns, next, panel_width, depth * panel_width + line_floats};
        if (kept == nullptr || !kept->is_filled) pack(part, block, next);
        if (kept != nullptr) next += (columns + panel_width - 1) / panel_width * block.panel_step;
      }
      multiply_block(block, m, a.from(0, start),
                     (start == 0 ? c : Result{c.data, c.stride, c.data, c.stride}).from(0, left));
    }
  }
  if (kept != nullptr) kept->is_filled = true;
}

/// Rounds x [rows, k] to the elements of a PairView. They lie in `memory` along the same axis as
/// x's.
MatrixView to_pairs(MatrixView x, std::int64_t rows, std::int64_t k, std::vector<float>& memory) {
  const auto pair = [](float low, float high) HWY_ATTR {
    const auto rounded = [](std::uint32_t bits)
                             HWY_ATTR { return (bits + 0x7FFF + (bits >> 16 & 1)) >> 16; };
    return std::bit_cast<float>(rounded(std::bit_cast<std::uint32_t>(low)) |
                                rounded(std::bit_cast<std::uint32_t>(high)) << 16);
  };
  const std::int64_t pairs = (k + 1) / 2;
  memory.resize(std::max<std::size_t>(memory.size(), rows * pairs));
  float* to = memory.data();
  const MatrixView result = x.row_stride == 1 ? MatrixView{to, 1, rows} : MatrixView{to, pairs, 1};
  if (x.row_stride == 1) {
    for (std::int64_t j = 0; j < k / 2; ++j) {
      const float* from = x.data + x.column(2 * j);
#pragma omp simd
      for (std::int64_t i = 0; i < rows; ++i)
        to[j * rows + i] = pair(from[i], from[x.column_stride + i]);
    }
  } else {
    for (std::int64_t i = 0; i < rows; ++i) {
      const float* from = x.data + x.row(i);
      for (std::int64_t j = 0; j < k / 2; ++j)
        to[i * pairs + j] = pair(from[x.column(2 * j)], from[x.column(2 * j + 1)]);
    }
  }
  for (std::int64_t i = 0; k % 2 == 1 && i < rows; ++i)
    to[result.row(i) + result.column(k / 2)] = pair(x.data[x.row(i) + x.column(k - 1)], 0);
  return result;
}

void GemmInBfloat16(std::int64_t m, std::int64_t n, std::int64_t k, MatrixView a, MatrixView b,
                    const Result& c) {
  thread_local std::array<std::vector<float>, 2> memory;
  const MatrixView right = to_pairs({b.data, b.column_stride, b.row_stride}, n, k, memory[1]);
  multiply(m, n, (k + 1) / 2, PairView{to_pairs(a, m, k, memory[0])},
           {right.data, right.column_stride, right.row_stride}, c);
}

void Gemm(std::int64_t m, std::int64_t n, std::int64_t k, MatrixView a, MatrixView b,
          const Result& c, PackedMatrix* packed) {
  multiply(m, n, k, a, b, c, packed);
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
HWY_EXPORT(GemmInBfloat16);
HWY_EXPORT(IndexedGemm);

void gemm(std::int64_t m, std::int64_t n, std::int64_t k, IndexedView a, MatrixView b,
          const Result& c) {
  HWY_DYNAMIC_DISPATCH(IndexedGemm)(m, n, k, a, b, c);
}

void gemm(std::int64_t m, std::int64_t n, std::int64_t k, MatrixView a, MatrixView b,
          const Result& c, PackedMatrix* packed) {
  HWY_DYNAMIC_DISPATCH(Gemm)(m, n, k, a, b, c, packed);
}

void gemm_in_bfloat16(std::int64_t m, std::int64_t n, std::int64_t k, MatrixView a, MatrixView b,
                      const Result& c) {
  HWY_DYNAMIC_DISPATCH(GemmInBfloat16)(m, n, k, a, b, c);
}

}  // namespace noisefloor::simd
#endif
