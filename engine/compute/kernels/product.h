#pragma once

#include "engine/compute/kernels/simd_gemm.h"
#include "engine/compute/tensor.h"

// Matrix products. They are ATen's, except on one thread of an AMD processor, where MKL leaves
// about a third of the speed unused and simd::gemm is taken instead.
namespace noisefloor {

/// What a product rounds its factors to. Only a GPU has TF32; the CPU takes it as float32.
enum class Precision { float32, tf32, bfloat16 };

/// Sets the precision of this thread's products until it is destroyed. Without one it is float32.
/// The results are always float32.
class ReducedPrecision {
 public:
  explicit ReducedPrecision(Precision precision);
  ~ReducedPrecision();
  ReducedPrecision(const ReducedPrecision&) = delete;
  ReducedPrecision& operator=(const ReducedPrecision&) = delete;

  static bool is_bfloat16();
  static bool allows_tf32();
  /// A right-hand factor in bfloat16. A single matrix is a weight, whose copy is kept for its next
  /// product.
  static Tensor rounded(const Tensor& factor);

 private:
  Precision precision_;
  ReducedPrecision* outer_;
  std::vector<std::pair<Tensor, Tensor>> casts_;
};

/// a.matmul(b), contiguous, with `bias` added to each row if it is defined.
Tensor product(const Tensor& a, const Tensor& b, const Tensor& bias = {});

/// c = a.matmul(b), for a `c` that may be a view.
void write_product(const Tensor& c, const Tensor& a, const Tensor& b);

/// sum += a·b, for three matrices. Returns `sum`.
Tensor add_product(const Tensor& sum, const Tensor& a, const Tensor& b);

/// A matrix b for many calls of add_product, which the CPU rearranges only once.
class RepeatedFactor {
 public:
  explicit RepeatedFactor(Tensor b);
  Tensor add_product(const Tensor& sum, const Tensor& a);

 private:
  Tensor b_;
  Tensor memory_;
  simd::PackedMatrix packed_;
};

/// sum += Σᵢ factors[i] · rows[i].
void add_weighted_rows(const Tensor& sum, const Tensor& rows, const Tensor& factors);

}  // namespace noisefloor
