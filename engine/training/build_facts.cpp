#include "engine/training/build_facts.h"

#include <torch/version.h>

#include "engine/gpu/driver.h"
#include "engine/workers/team.h"

namespace noisefloor {

std::string build_facts() {
  return fmt::format("LibTorch {} {}, {} MPI", TORCH_VERSION,
                     gpu::cuda_driver() != nullptr ? "with CUDA" : "for the CPU",
                     workers::lack_of_mpi().empty() ? "with" : "without");
}

}  // namespace noisefloor
