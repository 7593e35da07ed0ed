#pragma once

#include <cstdint>

namespace noisefloor::simd {

/// Element (i, j) is data[i · row_stride + j · column_stride].
struct MatrixView {
  const float* data;
  std::int64_t row_stride;
  std::int64_t column_stride;

  std::int64_t row(std::int64_t i) const { return i * row_stride; }
  std::int64_t column(std::int64_t j) const { return j * column_stride; }
  MatrixView from(std::int64_t i, std::int64_t j) const {
    return {data + row(i) + column(j), row_stride, column_stride};
  }
};

/// Element (i, j) is data[rows[i] + columns[j]].
struct IndexedView {
  const float* data;
  const std::int64_t* rows;
  const std::int64_t* columns;

  std::int64_t row(std::int64_t i) const { return rows[i]; }
  std::int64_t column(std::int64_t j) const { return columns[j]; }
  IndexedView from(std::int64_t i, std::int64_t j) const { return {data, rows + i, columns + j}; }
};

/// Where a product goes, in contiguous rows that are `stride` apart.
struct Result {
  float* data;
  std::int64_t stride;
  /// Rows that are added to the product: `data` itself, one row with a stride of 0, or none.
  const float* addend = nullptr;
  std::int64_t addend_stride = 0;

  Result from(std::int64_t row, std::int64_t column) const {
    return {data + row * stride + column, stride,
            addend != nullptr ? addend + row * addend_stride + column : nullptr, addend_stride};
  }
};

/// Memory in which gemm keeps its rearranged copy of one b, for later products with that b.
struct PackedMatrix {
  float* data = nullptr;  ///< Aligned to 64 bytes.
  bool is_filled = false;

  /// The floats that a b [k, n] needs.
  static std::int64_t size(std::int64_t k, std::int64_t n) { return (n + 64) * (k + k / 16 + 16); }
};

/// c = a·b on one thread, for a [m, k] and b [k, n] with k > 0.
void gemm(std::int64_t m, std::int64_t n, std::int64_t k, MatrixView a, MatrixView b,
          const Result& c, PackedMatrix* packed = nullptr);
/// The same with a and b rounded to bfloat16, by the processor's own instruction where it has one.
void gemm_in_bfloat16(std::int64_t m, std::int64_t n, std::int64_t k, MatrixView a, MatrixView b,
                      const Result& c);
void gemm(std::int64_t m, std::int64_t n, std::int64_t k, IndexedView a, MatrixView b,
          const Result& c);

}  // namespace noisefloor::simd
