#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace noisefloor {

struct GpuInfo {
  std::string name;
  std::int64_t free_bytes = 0;
  std::int64_t total_bytes = 0;  ///< 0 if the GPU does not answer.

  /// "NVIDIA H100, 78.2 GB free"
  std::string describe() const;
};

int gpu_count();

/// Number N is the device "cuda:N".
std::vector<std::string> gpu_names();

/// Reading the free memory initialises each GPU, which can take a second and uses some of it.
std::vector<GpuInfo> list_gpus();

}  // namespace noisefloor
