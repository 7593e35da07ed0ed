#include "engine/compute/devices/device.h"

#include <algorithm>
#include <charconv>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/compute/gpu/driver.h"

namespace noisefloor {

int default_thread_count() {
  static const int count = at::intraop_default_num_threads();
  return count;
}

std::string GpuInfo::describe() const {
  if (total_bytes == 0) return name + ", not available";
  return fmt::format("{}, {:.1f} GB free", name, static_cast<double>(free_bytes) / (1 << 30));
}

int gpu_count() { return gpu::driver() != nullptr ? gpu::driver()->count() : 0; }

std::vector<std::string> gpu_names() {
  std::vector<std::string> names(gpu_count());
  for (int number = 0; std::string& name : names) name = gpu::driver()->name(number++);
  return names;
}

std::vector<GpuInfo> list_gpus() {
  std::vector<GpuInfo> gpus(gpu_count());
  for (int number = 0; GpuInfo& info : gpus) info = gpu::driver()->describe(number++);
  return gpus;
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

ComputeScope::ComputeScope(const ComputeConfig& compute) : outer_threads_(at::get_num_threads()) {
  if (compute.device != "cpu")
    restore_gpu_ = gpu::driver()->make_current(device_named(compute.device));
  at::set_num_threads(compute.threads);
}

ComputeScope::~ComputeScope() {
  at::set_num_threads(outer_threads_);
  if (restore_gpu_) restore_gpu_();
}

}  // namespace noisefloor
