#include "engine/compute/kernels/product.h"

#include <mutex>
#include <utility>

#include <ATen/Context.h>

#include "engine/compute/kernels/dispatch.h"
#include "engine/compute/kernels/simd.h"

namespace noisefloor {
namespace {

thread_local ReducedPrecision* innermost = nullptr;

#if defined(__GNUC__) && defined(__x86_64__)
bool is_amd() { return __builtin_cpu_is("amd") && __builtin_cpu_supports("avx2"); }
#else
bool is_amd() { return false; }
#endif

/// Sets TF32 as this thread's precision says, while one product is queued on a GPU. LibTorch has
/// one switch for the whole process, so the lock keeps another run's layers from turning it on for
/// this run's norms and sums.
class Tf32Switch {
 public:
  explicit Tf32Switch(at::Device device) {
    static std::mutex mutex;
    if (device.is_cpu()) return;
    lock_ = std::unique_lock(mutex);
    at::globalContext().setAllowTF32CuBLAS(ReducedPrecision::allows_tf32());
  }
  ~Tf32Switch() {
    if (lock_) at::globalContext().setAllowTF32CuBLAS(false);
  }
  Tf32Switch(const Tf32Switch&) = delete;
  Tf32Switch& operator=(const Tf32Switch&) = delete;

 private:
  std::unique_lock<std::mutex> lock_;
};

bool takes_own_gemm(const Tensor& a, const Tensor& b) {
  return is_amd() && uses_simd(a) && uses_simd(b) && a.numel() > 0 && a.size(-1) == b.size(-2) &&
         (b.dim() == 2 || a.sizes().slice(0, a.dim() - 2) == b.sizes().slice(0, b.dim() - 2)) &&
         (at::in_parallel_region() || at::get_num_threads() == 1);
}

/// Where matrix number `index` of a tensor of matrices begins.
float* matrix_start(const Tensor& t, std::int64_t index) {
  auto* start = t.data_ptr<float>();
  for (std::int64_t axis = t.dim() - 2; axis-- > 0; index /= t.size(axis))
    start += index % t.size(axis) * t.stride(axis);
  return start;
}

/// c = a·b + the rows of `addend`, for each of c's matrices.
void multiply(const Tensor& c, const Tensor& a, const Tensor& b, const float* addend = nullptr,
              std::int64_t addend_stride = 0, simd::PackedMatrix* packed = nullptr) {
  const std::int64_t m = a.size(-2);
  const std::int64_t n = b.size(-1);
  const std::int64_t k = a.size(-1);
  TORCH_CHECK(c.size(-2) == m && c.size(-1) == n && c.numel() * k == a.numel() * n,
              "product: the sizes disagree");
  for (std::int64_t i = 0; i * m * n < c.numel(); ++i) {
    const simd::MatrixView left{matrix_start(a, i), a.stride(-2), a.stride(-1)};
    const simd::MatrixView right{matrix_start(b, i), b.stride(-2), b.stride(-1)};
    const simd::Result result{matrix_start(c, i), c.stride(-2), addend, addend_stride};
    ReducedPrecision::is_bfloat16() ? simd::gemm_in_bfloat16(m, n, k, left, right, result)
                                    : simd::gemm(m, n, k, left, right, result, packed);
  }
}

Tensor add_to(const Tensor& sum, const Tensor& a, const Tensor& b, simd::PackedMatrix* packed) {
  if (!takes_own_gemm(a, b) || sum.stride(1) != 1) {
    if (ReducedPrecision::is_bfloat16()) return sum.add_(product(a, b));
    const Tf32Switch tf32(a.device());
    return sum.addmm_(a, b);
  }
  multiply(sum, a, b, sum.data_ptr<float>(), sum.stride(0), packed);
  return sum;
}

}  // namespace

ReducedPrecision::ReducedPrecision(Precision precision)
    : precision_(precision), outer_(std::exchange(innermost, this)) {}
ReducedPrecision::~ReducedPrecision() { innermost = outer_; }

bool ReducedPrecision::is_bfloat16() {
  return innermost != nullptr && innermost->precision_ == Precision::bfloat16;
}

bool ReducedPrecision::allows_tf32() {
  return innermost != nullptr && innermost->precision_ != Precision::float32;
}

Tensor ReducedPrecision::rounded(const Tensor& factor) {
  if (factor.dim() != 2) return factor.to(at::kBFloat16);
  if (factor.stride(0) < factor.stride(1)) return rounded(factor.t()).t();
  auto& casts = innermost->casts_;
  const auto kept = std::ranges::find_if(casts, [&](const auto& cast) {
    return cast.first.const_data_ptr() == factor.const_data_ptr() &&
           cast.first.sizes() == factor.sizes() && cast.first.strides() == factor.strides();
  });
  return (kept != casts.end() ? *kept : casts.emplace_back(factor, factor.to(at::kBFloat16)))
      .second;
}

Tensor product(const Tensor& a, const Tensor& b, const Tensor& bias) {
  if (!takes_own_gemm(a, b)) {
    const Tf32Switch tf32(a.device());
    const Tensor c = ReducedPrecision::is_bfloat16()
                         ? a.to(at::kBFloat16).matmul(ReducedPrecision::rounded(b)).to(at::kFloat)
                         : a.matmul(b);
    return bias.defined() ? c.contiguous().add_(bias) : c.contiguous();
  }
  const float* addend = bias.defined() ? elements<const float>(bias).data() : nullptr;
  TORCH_CHECK(addend == nullptr || bias.numel() == b.size(-1),
              "product: the bias has another size");
  at::DimVector sizes(a.sizes());
  sizes.back() = b.size(-1);
  Tensor c = at::empty(sizes, a.options());
  if (b.dim() == 2 && a.dim() != 2) {
    const Tensor rows = a.reshape({-1, a.size(-1)});
    multiply(c.view({rows.size(0), b.size(1)}), rows, b, addend);
  } else {
    multiply(c, a, b, addend);
  }
  return c;
}

void write_product(const Tensor& c, const Tensor& a, const Tensor& b) {
  if (takes_own_gemm(a, b) && c.stride(-1) == 1) return multiply(c, a, b);
  c.copy_(product(a, b));
}

Tensor add_product(const Tensor& sum, const Tensor& a, const Tensor& b) {
  return add_to(sum, a, b, nullptr);
}

RepeatedFactor::RepeatedFactor(Tensor b) : b_(std::move(b)) {
  if (!is_amd() || !uses_simd(b_)) return;
  memory_ = at::empty({simd::PackedMatrix::size(b_.size(0), b_.size(1))}, b_.options());
  packed_.data = memory_.data_ptr<float>();
}

Tensor RepeatedFactor::add_product(const Tensor& sum, const Tensor& a) {
  return add_to(sum, a, b_, &packed_);
}

void add_weighted_rows(const Tensor& sum, const Tensor& rows, const Tensor& factors) {
  if (!uses_simd(rows) || !rows.is_contiguous()) {
    const Tf32Switch tf32(rows.device());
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
