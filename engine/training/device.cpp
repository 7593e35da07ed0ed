#include "engine/training/device.h"

#include <algorithm>
#include <charconv>

#include "engine/base/text.h"
#include "engine/gpu/driver.h"
#include "engine/platform/system.h"
#include "engine/workers/team.h"

namespace noisefloor {
namespace {

constexpr std::int64_t megabyte = 1 << 20;

/// Threads that each take a share of the batch never wait for each other, but each needs its own
/// sum.
int lane_count(int threads, std::int64_t batch_size, std::int64_t sum_bytes) {
  const auto lanes = std::min<std::int64_t>({threads, batch_size / 8, 512 * megabyte / sum_bytes});
  const bool wastes_threads = 2 * lanes < threads && sum_bytes > 4 * megabyte;
  return lanes < 1 || wastes_threads ? 1 : static_cast<int>(lanes);
}

}  // namespace

int default_thread_count() {
  static const int count = at::intraop_default_num_threads();
  return count;
}

std::string choose_device(const std::string& wanted) {
  if (wanted == "cpu") return wanted;
  int number = 0;
  if (wanted.starts_with("cuda:")) std::from_chars(&wanted[5], &wanted[wanted.size()], number);
  if (wanted != "auto" && wanted != "cuda" && wanted != fmt::format("cuda:{}", std::max(number, 0)))
    refuse("the device must be auto, cpu, cuda or cuda:N, but is {}", in_quotes(wanted));
  const int count = gpu_count();
  if (number < count) return fmt::format("cuda:{}", number);
  if (wanted == "auto") return "cpu";
  if (count > 0) refuse("there is no GPU {}; the last one is cuda:{}", wanted, count - 1);
  refuse("CUDA was asked for, but {}; choose the CPU instead (--device cpu)",
         gpu::driver() != nullptr ? "no NVIDIA GPU with a working driver was found"
                                  : "this build has no CUDA support (./dev build --cuda adds it)");
}

Arrangement arrange(const RunOptions& options) {
  if (options.threads < 0 || options.threads > max_threads) {
    refuse("the number of threads must be between 1 and {}, but is {}", max_threads,
           options.threads);
  }
  Arrangement result;
  result.device = choose_device(options.device);
  result.threads = options.threads > 0 ? options.threads : default_thread_count();
  result.memory_limit =
      options.memory_limit > 0 ? options.memory_limit : platform::machine_memory() / 2;
  return result;
}

Arrangement arrange(const RunPlan& plan, const RunOptions& options) {
  const TrainingSpec& training = plan.experiment.training;
  Arrangement result = arrange(options);
  const bool is_cpu = result.device == "cpu";
  const std::int64_t sum_bytes = 4 * plan.model.trainable;
  if (options.team) result.workers = options.team->size;
  if (is_cpu)
    result.lanes = lane_count(result.threads, *training.batch_size / result.workers, sum_bytes);

  // The system would grant this much and then kill the process for touching it.
  const std::int64_t weight_bytes =
      8 * plan.model.parameters + (is_cpu ? (result.lanes + 3) * sum_bytes : 0);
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

std::int64_t fitting_chunk_size(const RunPlan& plan, const Arrangement& arrangement,
                                std::int64_t values_per_example) {
  const TrainingSpec& training = plan.experiment.training;
  const bool has_persons = plan.unit == "person";
  if (const auto& size = training.physical_batch_size)
    return has_persons ? *size : std::min(*size, plan.records);
  std::int64_t bytes = 2048 * megabyte;
  if (arrangement.device == "cpu") {
    // A chunk should stay in the cache, unless the weights are too large for that anyway.
    // A layer that goes position by position needs many records to be worth each one's overhead.
    const std::int64_t for_sequences = plan.model.is_sequential ? 48 * 4 * values_per_example : 0;
    const std::int64_t least = std::clamp(for_sequences, 8 * megabyte, 64 * megabyte);
    const std::int64_t weights =
        plan.model.is_pretrained ? plan.model.parameters : plan.model.trainable;
    bytes =
        std::min(std::clamp(24 * weights, least, (plan.model.is_pretrained ? 512 : 256) * megabyte),
                 arrangement.memory_limit / arrangement.lanes / 2);
  }
  const std::int64_t fitting = std::max<std::int64_t>(
      bytes / (4 * values_per_example * training.augmentation_multiplicity), 1);
  if (has_persons) return fitting;

  // Padded chunks waste least if they divide a likely batch evenly.
  const auto batch = static_cast<double>(*training.batch_size);
  const auto likely_most =
      (std::min(static_cast<std::int64_t>(batch + 3 * std::sqrt(batch)), plan.records) +
       arrangement.workers - 1) /
      arrangement.workers;
  const std::int64_t chunks = (likely_most + fitting - 1) / fitting;
  return (likely_most + chunks - 1) / chunks;
}

void adopt(const Arrangement& arrangement) {
  at::set_num_threads(arrangement.threads);
  if (arrangement.device != "cpu") gpu::driver()->adopt(device_named(arrangement.device));
}

}  // namespace noisefloor
