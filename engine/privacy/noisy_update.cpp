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
  const std::int64_t blocks = 3 * gpu::divided_up(size, gaussian_group_values);
  const KeyedStream stream = rule.deviation > 0 ? keyed(noise.stream(), blocks) : KeyedStream{};
  gpu::launch(sum.device(),
              gpu::NoisyUpdate{stream, noise.is_hardened(), rule, size, sum.data_ptr<float>()});
  return length;
}

Tensor update_with_simd(const Tensor& sums, const StepNoise& noise, const UpdateRule& rule) {
  const std::int64_t size = sums.size(1);
  auto* rows = sums.data_ptr<float>();
  std::vector<double> squares(size / Shards::block_size + 1);
  Shards::for_blocks(size, [&](std::int64_t begin, std::int64_t end) {
    // A piece's noise is still in the first-level cache when it is used.
    std::array<float, 2048> buffer{};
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
                    at::kFloat)) {}

StepNoise& StepNoise::begin(const Key& key, std::int64_t step) {
  stream_ = {&key, Purpose::noise, static_cast<std::uint32_t>(step)};
  drawn_ = 0;
  return *this;
}

bool StepNoise::draw_ahead() {
  const std::int64_t first = drawn_.fetch_add(Shards::block_size);
  if (first >= ahead_.size(0)) return false;
  fill_noise(stream_, is_hardened_, first,
             elements<float>(ahead_).subspan(first, Shards::block_size));
  return true;
}

std::span<const float> StepNoise::values(std::int64_t first, std::span<float> buffer) const {
  if (first + std::ssize(buffer) <= std::min(drawn_.load(), ahead_.size(0)))
    return elements<float>(ahead_).subspan(first, buffer.size());
  fill_noise(stream_, is_hardened_, first, buffer);
  return buffer;
}

Tensor noisy_update(const Tensor& sums, const StepNoise& noise, const UpdateRule& rule) {
  return (uses_simd(sums) ? update_with_simd : update_with_kernel)(sums, noise, rule);
}

}  // namespace noisefloor
