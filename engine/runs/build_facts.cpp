#include "engine/runs/build_facts.h"

#include <torch/version.h>

#include "engine/compute/gpu/driver.h"
#include "engine/runs/workers/process_group.h"

namespace noisefloor {

std::string build_facts() {
  return fmt::format("LibTorch {} {}, {} MPI", TORCH_VERSION,
                     gpu::cuda_driver() != nullptr ? "with CUDA" : "for the CPU",
                     workers::why_no_mpi().empty() ? "with" : "without");
}

}  // namespace noisefloor
