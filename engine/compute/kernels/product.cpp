#include "engine/compute/kernels/product.h"

#include <utility>

#include "engine/compute/kernels/dispatch.h"
#include "engine/compute/kernels/simd.h"
#include "engine/compute/kernels/simd_gemm.h"

namespace noisefloor {
namespace {

thread_local bool is_reduced = false;

#if defined(__GNUC__) && defined(__x86_64__)
bool is_amd() { return __builtin_cpu_is("amd") && __builtin_cpu_supports("avx2"); }
bool has_avx512() { return __builtin_cpu_supports("avx512f"); }
#else
bool is_amd() { return false; }
bool has_avx512() { return false; }
#endif

bool takes_own_gemm(const Tensor& a, const Tensor& b) {
  // Very wide rows fall in few cache sets, which MKL copes with better. That is outweighed where
  // there is AVX-512, which MKL does not use on these processors.
  constexpr std::int64_t widest = 1024;
  return is_amd() && (b.size(-1) <= widest || has_avx512()) && uses_simd(a) && uses_simd(b) &&
         a.numel() > 0 && a.size(-1) == b.size(-2) &&
         (at::in_parallel_region() || at::get_num_threads() == 1);
}

simd::MatrixView matrix(const Tensor& t, std::int64_t offset = 0) {
  return {t.const_data_ptr<float>() + offset, t.stride(-2), t.stride(-1)};
}

}  // namespace

ReducedPrecision::ReducedPrecision(bool is_on) : was_on_(std::exchange(is_reduced, is_on)) {}
ReducedPrecision::~ReducedPrecision() { is_reduced = was_on_; }
bool ReducedPrecision::is_on() { return is_reduced; }

Tensor product(const Tensor& a, const Tensor& b, const Tensor& bias) {
  const bool shares_b = b.dim() == 2;
  if (is_reduced || !takes_own_gemm(a, b) ||
      (!shares_b && a.sizes().slice(0, a.dim() - 2) != b.sizes().slice(0, b.dim() - 2))) {
    const Tensor c =
        is_reduced ? a.to(at::kBFloat16).matmul(b.to(at::kBFloat16)).to(at::kFloat) : a.matmul(b);
    return bias.defined() ? c.contiguous().add_(bias) : c.contiguous();
  }
  const float* addend = bias.defined() ? elements<const float>(bias).data() : nullptr;
  TORCH_CHECK(addend == nullptr || bias.numel() == b.size(-1),
              "product: the bias has another size");
  auto sizes = a.sizes().vec();
  const std::int64_t k = sizes.back();
  const std::int64_t n = sizes.back() = b.size(-1);
  Tensor c = at::empty(sizes, a.options());
  const Tensor left = shares_b ? a.reshape({1, -1, k}) : a.flatten(0, -3);
  const Tensor right = shares_b ? b : b.flatten(0, -3);
  const std::int64_t m = left.size(1);
  for (std::int64_t i = 0; i < left.size(0); ++i) {
    simd::gemm(m, n, k, matrix(left, i * left.stride(0)), matrix(right, i * right.stride(0)),
               {c.data_ptr<float>() + i * m * n, n, addend});
  }
  return c;
}

Tensor add_product(const Tensor& sum, const Tensor& a, const Tensor& b) {
  if (is_reduced) return sum.add_(product(a, b));
  if (!takes_own_gemm(a, b) || sum.stride(1) != 1) return sum.addmm_(a, b);
  TORCH_CHECK(sum.size(0) == a.size(0) && sum.size(1) == b.size(1),
              "add_product: the sizes disagree");
  simd::gemm(a.size(0), b.size(1), a.size(1), matrix(a), matrix(b),
             {sum.data_ptr<float>(), sum.stride(0), sum.data_ptr<float>(), sum.stride(0)});
  return sum;
}

void add_weighted_rows(const Tensor& sum, const Tensor& rows, const Tensor& factors) {
  if (!uses_simd(rows) || !rows.is_contiguous()) {
    sum.addmv_(rows.t(), factors);
    return;
  }
  const auto weights = elements<const float>(factors);
  const auto total = elements<float>(sum);
  const std::int64_t length = rows.size(1);
  TORCH_CHECK(std::ssize(weights) == rows.size(0) && std::ssize(total) == length,
              "add_weighted_rows: the sizes disagree");
  at::parallel_for(0, length, 1 << 12, [&](std::int64_t begin, std::int64_t end) {
    simd::add_weighted_rows(rows.const_data_ptr<float>() + begin, std::ssize(weights), length,
                            weights.data(), &total[begin], end - begin);
  });
}

}  // namespace noisefloor
