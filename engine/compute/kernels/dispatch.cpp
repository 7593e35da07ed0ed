#include "engine/compute/kernels/dispatch.h"

#include <utility>

#include "engine/compute/kernels/simd.h"

namespace noisefloor {
namespace {

thread_local bool portable_only = false;

}  // namespace

bool uses_simd(const Tensor& tensor) {
  return tensor.is_cpu() && tensor.scalar_type() == at::kFloat && !portable_only;
}

bool uses_simd(at::Device device) { return device.is_cpu() && !portable_only; }

PortableKernels::PortableKernels(bool is_on) : was_on_(std::exchange(portable_only, is_on)) {}
PortableKernels::~PortableKernels() { portable_only = was_on_; }

Tensor fast_tanh(const Tensor& x) {
  if (!uses_simd(x)) return x.tanh();
  const Tensor dense = x.is_non_overlapping_and_dense() ? x : x.contiguous();
  Tensor y = at::empty_like(dense);
  const auto* from = dense.const_data_ptr<float>();
  auto* to = y.data_ptr<float>();
  at::parallel_for(0, y.numel(), 1 << 15, [&](std::int64_t begin, std::int64_t end) {
    simd::tanh(from + begin, to + begin, end - begin);
  });
  return y;
}

}  // namespace noisefloor
