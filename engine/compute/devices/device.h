#pragma once

#include <functional>

#include "engine/compute/gpu/gpu_info.h"

namespace noisefloor {

/// Where and how a run computes. A seeded run repeats bit for bit under the same ComputeConfig.
struct ComputeConfig {
  std::string device;
  int threads = 1;
  int shards = 1;  ///< Threads that each take their own share of a batch.
  std::int64_t chunk_size = 1;
  bool pads_chunks = false;
  bool is_repeatable = false;
  std::int64_t memory_limit = 0;
  int workers = 1;  ///< Processes that share each batch. The other fields describe the first.
};

inline constexpr int max_threads = 1024;

int default_thread_count();

/// From "auto", "cpu", "cuda" or "cuda:N" to "cpu" or "cuda:N". Refuses a GPU that is not there,
/// and says why.
std::string choose_device(const std::string& wanted);

/// Sets the number of threads and the device for the calling thread. The destructor restores the
/// previous number of threads, device and CUDA stream.
class ComputeScope {
 public:
  explicit ComputeScope(const ComputeConfig& compute);
  ~ComputeScope();
  ComputeScope(const ComputeScope&) = delete;
  ComputeScope& operator=(const ComputeScope&) = delete;

 private:
  int outer_threads_;
  std::function<void()> restore_gpu_;
};

}  // namespace noisefloor
