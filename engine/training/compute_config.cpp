#include "engine/training/compute_config.h"

#include "engine/base/system.h"
#include "engine/base/text.h"
#include "engine/compute/gpu/driver.h"

namespace noisefloor {
namespace {

constexpr std::int64_t megabyte = 1 << 20;

/// Shards never wait for each other, but each needs memory for a gradient sum of its own.
int shard_count(int threads, std::int64_t batch_size, std::int64_t sum_bytes) {
  const auto shards = std::min<std::int64_t>({threads, batch_size / 8, 512 * megabyte / sum_bytes});
  const bool wastes_threads = 2 * shards < threads && sum_bytes > 4 * megabyte;
  return shards < 1 || wastes_threads ? 1 : static_cast<int>(shards);
}

}  // namespace

ComputeConfig choose_compute(const RunOptions& options) {
  if (options.threads < 0 || options.threads > max_threads) {
    refuse("the number of threads must be between 1 and {}, but is {}", max_threads,
           options.threads);
  }
  ComputeConfig result;
  result.device = choose_device(options.device);
  result.threads = options.threads > 0 ? options.threads : default_thread_count();
  result.memory_limit =
      options.memory_limit > 0 ? options.memory_limit : platform::machine_memory() / 2;
  return result;
}

ComputeConfig choose_compute(const RunPlan& plan, const RunOptions& options, int workers) {
  const TrainingSpec& training = plan.experiment.training;
  ComputeConfig result = choose_compute(options);
  const bool is_cpu = result.device == "cpu";
  const std::int64_t sum_bytes = 4 * plan.model.trainable;
  result.workers = workers;
  if (is_cpu)
    result.shards = shard_count(result.threads, *training.batch_size / result.workers, sum_bytes);

  // Check first: the system would grant too large an allocation, and kill the process on its use.
  const std::int64_t weight_bytes =
      8 * plan.model.parameters + (is_cpu ? (result.shards + 3) * sum_bytes : 0);
  if (weight_bytes > platform::machine_memory()) {
    throw std::runtime_error(
        fmt::format("out of memory: training {} parameters needs {} MB, and this machine has {} "
                    "MB; use a smaller model",
                    format_count(plan.model.parameters), format_count(weight_bytes / megabyte),
                    format_count(platform::machine_memory() / megabyte)));
  }

  result.pads_chunks = !is_cpu;
  result.is_repeatable = training.seed.has_value();
  result.chunk_size = fitting_chunk_size(plan, result, plan.model.values_per_example);
  return result;
}

std::int64_t fitting_chunk_size(const RunPlan& plan, const ComputeConfig& compute,
                                std::int64_t values_per_example) {
  const TrainingSpec& training = plan.experiment.training;
  const bool has_persons = plan.unit == "person";
  if (const auto& size = training.physical_batch_size)
    return has_persons ? *size : std::min(*size, plan.records);
  std::int64_t bytes = 2048 * megabyte;
  if (compute.device != "cpu") {
    const GpuInfo gpu = gpu::driver()->describe(device_named(compute.device).index());
    bytes = std::max(bytes, gpu.total_bytes / 8);
  } else {
    // A chunk should stay in the cache, unless the weights are too large for that anyway. A
    // recurrent layer has an overhead at each position, which only a larger chunk makes up for.
    const std::int64_t for_sequences = plan.model.is_sequential ? 48 * 4 * values_per_example : 0;
    const std::int64_t least = std::clamp(for_sequences, 16 * megabyte, 64 * megabyte);
    const std::int64_t weights =
        plan.model.has_own_weights() ? plan.model.parameters : plan.model.trainable;
    bytes =
        std::min(std::clamp(24 * weights, least, (plan.model.is_pretrained ? 512 : 256) * megabyte),
                 compute.memory_limit / compute.shards / 2);
  }
  const std::int64_t fitting = std::max<std::int64_t>(
      bytes / (4 * values_per_example * training.augmentation_multiplicity), 1);
  if (has_persons) return fitting;

  // Padded chunks waste least if they divide a likely batch evenly.
  const auto batch = static_cast<double>(*training.batch_size);
  const auto likely_most =
      (std::min(static_cast<std::int64_t>(batch + 3 * std::sqrt(batch)), plan.records) +
       compute.workers - 1) /
      compute.workers;
  const std::int64_t chunks = (likely_most + fitting - 1) / fitting;
  return (likely_most + chunks - 1) / chunks;
}

}  // namespace noisefloor
