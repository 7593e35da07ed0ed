#include "engine/privacy/noisy_update.h"

#include <numeric>

#include "engine/compute/devices/shards.h"
#include "engine/compute/gpu/driver.h"
#include "engine/compute/kernels/dispatch.h"
#include "engine/compute/kernels/simd_step.h"

namespace noisefloor {
namespace {

Tensor update_with_kernel(const Tensor& sums, const StepNoise& noise, const UpdateRule& rule) {
  const Tensor sum = sums[0];
  for (std::int64_t shard = 1; shard < sums.size(0); ++shard) {
    sum.add_(sums[shard]);
    sums[shard].zero_();
  }
  Tensor length = at::linalg_vector_norm(sum);
  const std::int64_t size = sum.size(0);
  const KeyedStream stream = rule.deviation > 0
                                 ? keyed(noise.stream(), (size + hardened_batch_values) / 2, 2)
                                 : KeyedStream{};
  auto* values = sum.data_ptr<float>();
  gpu::launch(sum.device(), noise.is_hardened()
                                ? gpu::Kernel(gpu::HardenedUpdate{stream, rule, size, values})
                                : gpu::NoisyUpdate{stream, rule, size, values});
  return length;
}

template <typename Normal>
Tensor update_with_simd(const Tensor& sums, const StepNoise& noise, const UpdateRule& rule) {
  const std::int64_t size = sums.size(1);
  auto* rows = sums.data_ptr<float>();
  std::vector<double> squares(size / Shards::block_size + 1);
  Shards::for_blocks(size, [&](std::int64_t begin, std::int64_t end) {
    // A piece's noise is still in the first-level cache when it is used.
    std::array<Normal, 8192 / sizeof(Normal)> buffer{};
    for (std::int64_t first = begin; first < end; first += std::ssize(buffer)) {
      const auto piece = std::span(buffer).first(std::min(std::ssize(buffer), end - first));
      squares[begin / Shards::block_size] +=
          simd::update(rule, first, rule.deviation > 0 ? noise.values(first, piece) : piece, rows,
                       sums.size(0), size);
    }
  });
  return at::full({}, std::sqrt(std::accumulate(squares.begin(), squares.end(), 0.0)), at::kDouble);
}

}  // namespace

StepNoise::StepNoise(bool is_hardened, std::int64_t values)
    : is_hardened_(is_hardened),
      ahead_(
          at::empty({std::min(values / Shards::block_size, std::int64_t{32}) * Shards::block_size},
                    is_hardened ? at::kDouble : at::kFloat)) {}

StepNoise& StepNoise::begin(const Key& key, std::int64_t step) {
  stream_ = {&key, Purpose::noise, static_cast<std::uint32_t>(step)};
  drawn_ = 0;
  return *this;
}

bool StepNoise::draw_ahead() {
  const std::int64_t first = drawn_.fetch_add(Shards::block_size);
  if (first >= ahead_.size(0)) return false;
  const Tensor block = ahead_.narrow(0, first, Shards::block_size);
  is_hardened_ ? fill_gaussian(stream_, first, elements<double>(block))
               : fill_gaussian(stream_, first, elements<float>(block));
  return true;
}

Tensor noisy_update(const Tensor& sums, const StepNoise& noise, const UpdateRule& rule) {
  if (!uses_simd(sums)) return update_with_kernel(sums, noise, rule);
  return (noise.is_hardened() ? update_with_simd<double> : update_with_simd<float>)(sums, noise,
                                                                                    rule);
}

}  // namespace noisefloor
