#include "engine/compute/gpu/kernels.h"

namespace noisefloor::gpu {
namespace {

template <typename Body>
__global__ void each_thread(const Body body, const std::int64_t threads) {
  const std::int64_t thread = std::int64_t{blockIdx.x} * threads_per_block + threadIdx.x;
  if (thread < threads) body(thread);
}

__global__ void noisy_update(const NoisyUpdate body) {
  __shared__ float shared[NoisyUpdate::shared_floats];
  body.draw(blockIdx.x, threadIdx.x, shared);
  __syncthreads();
  body.apply(blockIdx.x, threadIdx.x, shared);
}

template <typename Body>
void run(const Body& body, cudaStream_t stream) {
  const auto blocks = static_cast<unsigned>(divided_up(body.threads(), threads_per_block));
  if (blocks > 0) each_thread<<<blocks, threads_per_block, 0, stream>>>(body, body.threads());
}

void run(const NoisyUpdate& body, cudaStream_t stream) {
  const auto blocks = static_cast<unsigned>(body.blocks());
  if (blocks > 0) noisy_update<<<blocks, threads_per_block, 0, stream>>>(body);
}

}  // namespace

void run_on_cuda(const Kernel& kernel, void* stream) {
  std::visit([&](const auto& one) { run(one, static_cast<cudaStream_t>(stream)); }, kernel);
}

}  // namespace noisefloor::gpu
