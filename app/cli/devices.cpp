#include "app/cli/command.h"
#include "engine/compute/devices/device.h"
#include "engine/runs/workers/process_group.h"
#include "engine/training/compute_config.h"

namespace noisefloor::cli {
namespace {

Output devices_listing() {
  const int threads = default_thread_count();
  Output output{{{"threads", threads}, {"gpus", Json::array()}},
                fmt::format("cpu      {} thread{}", threads, threads == 1 ? "" : "s")};
  for (int number = 0; const GpuInfo& gpu : list_gpus()) {
    const std::string device = fmt::format("cuda:{}", number++);
    output.json["gpus"].push_back({{"device", device},
                                   {"name", gpu.name},
                                   {"free_bytes", gpu.free_bytes},
                                   {"total_bytes", gpu.total_bytes}});
    output.text += fmt::format("\n{:<8} {}", device, gpu.describe());
  }
  const std::string lack = workers::why_no_mpi();
  output.json["mpi"] = lack.empty();
  if (!lack.empty()) output.text += "\nOne worker only: " + lack + '.';
  return output;
}

}  // namespace

Command add_devices(CLI::App& program) {
  return {program.add_subcommand("devices", "List the CPU, and each GPU with its free memory"),
          devices_listing};
}

}  // namespace noisefloor::cli
