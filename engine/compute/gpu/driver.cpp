#include "engine/compute/gpu/driver.h"

#include <ATen/Context.h>

#include "engine/compute/process_setting.h"

namespace noisefloor {

std::shared_ptr<void> hold_determinism(at::Device device) {
  static ProcessSetting determinism;
  if (device.is_cpu()) return nullptr;
  return determinism.hold([] {
    at::Context& context = at::globalContext();
    const auto undo = [&context, was_on = context.deterministicAlgorithms(),
                       warns = context.deterministicAlgorithmsWarnOnly(),
                       fills = context.deterministicFillUninitializedMemory()] {
      context.setDeterministicAlgorithms(was_on, warns);
      context.setDeterministicFillUninitializedMemory(fills);
    };
    context.setDeterministicFillUninitializedMemory(false);
    context.setDeterministicAlgorithms(true, /*warn_only=*/false);
    return undo;
  });
}

at::Device device_named(const std::string& name) {
  const at::Device device(name);
  return device.is_cpu() ? device : gpu::driver()->device(std::max<int>(device.index(), 0));
}

gpu::Driver*& gpu::driver() {
  static Driver* current = cuda_driver();
  return current;
}

Tensor gpu::upload(const Tensor& tensor, at::Device device) {
  return tensor.is_cpu() && !device.is_cpu() ? driver()->upload(tensor) : tensor.to(device);
}

void gpu::launch(at::Device device, const Kernel& kernel) {
  if (device.is_cpu()) return run_on_host(kernel);
  driver()->launch(kernel);
}

}  // namespace noisefloor
