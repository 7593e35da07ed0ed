#include "engine/compute/gpu/kernels.h"

namespace noisefloor::gpu {
namespace {

void run(const auto& kernel) {
  for (std::int64_t thread = 0; thread < kernel.threads(); ++thread) kernel(thread);
}

void run(const NoisyUpdate& kernel) {
  std::array<float, NoisyUpdate::shared_floats> shared{};
  for (std::int64_t block = 0; block < kernel.blocks(); ++block) {
    for (int thread = 0; thread < threads_per_block; ++thread)
      kernel.draw(block, thread, shared.data());
    for (int thread = 0; thread < threads_per_block; ++thread)
      kernel.apply(block, thread, shared.data());
  }
}

}  // namespace

void run_on_host(const Kernel& kernel) {
  std::visit([](const auto& one) { run(one); }, kernel);
}

}  // namespace noisefloor::gpu
