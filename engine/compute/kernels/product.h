#pragma once

#include "engine/compute/tensor.h"

// Matrix products. They are ATen's, except on one thread of an AMD processor, where MKL leaves
// about a third of the speed unused and simd::gemm is taken instead.
namespace noisefloor {

/// With `is_on`, makes this thread compute products in bfloat16 until it is destroyed. The results
/// are still float32.
class ReducedPrecision {
 public:
  explicit ReducedPrecision(bool is_on);
  ~ReducedPrecision();
  ReducedPrecision(const ReducedPrecision&) = delete;
  ReducedPrecision& operator=(const ReducedPrecision&) = delete;

  static bool is_on();

 private:
  bool was_on_;
};

/// a.matmul(b), contiguous, with `bias` added to each row if it is defined.
Tensor product(const Tensor& a, const Tensor& b, const Tensor& bias = {});

/// sum += a·b, for three matrices. Returns `sum`.
Tensor add_product(const Tensor& sum, const Tensor& a, const Tensor& b);

/// sum += Σᵢ factors[i] · rows[i].
void add_weighted_rows(const Tensor& sum, const Tensor& rows, const Tensor& factors);

}  // namespace noisefloor
