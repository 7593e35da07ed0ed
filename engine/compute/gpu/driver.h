#pragma once

#include "engine/compute/gpu/gpu_info.h"
#include "engine/compute/gpu/kernels.h"
#include "engine/compute/tensor.h"

namespace noisefloor::gpu {

/// All that the engine asks of a GPU beside LibTorch's operators.
class Driver {
 public:
  virtual ~Driver() = default;

  virtual int count() = 0;
  virtual at::Device device(int number) = 0;
  virtual std::string name(int number) = 0;
  virtual GpuInfo describe(int number) = 0;

  /// Makes `device` the calling thread's device, with a stream of its own. Returns a function that
  /// restores the previous device and stream.
  virtual std::function<void()> make_current(at::Device device) = 0;
  /// Queues a copy of a CPU tensor to the current device, and does not wait for it.
  virtual Tensor upload(const Tensor& host) = 0;
  /// Queues the kernel, and does not wait for it.
  virtual void launch(const Kernel& kernel) = 0;
  /// Records the kernels that `work` queues, without running them. Returns a function that replays
  /// them on the same memory. Throws if recording fails, as when `work` waits for the device.
  virtual std::function<void()> record(const std::function<void()>& work) = 0;
};

/// Null in a build without CUDA.
Driver* cuda_driver();

/// The driver in use: cuda_driver(), unless a test has replaced it with a fake.
Driver*& driver();

/// Runs the kernel on `device`, which may be the CPU.
void launch(at::Device device, const Kernel& kernel);

/// `tensor` on `device`, which is the CPU or the current GPU. A copy to the GPU is only queued.
Tensor upload(const Tensor& tensor, at::Device device);

/// A tensor's memory, for a kernel on `device`.
template <typename T>
T* address(const Tensor& tensor, at::Device device) {
  if (!tensor.defined()) return nullptr;
  TORCH_CHECK(tensor.device() == device && tensor.is_contiguous(),
              "a kernel expected a contiguous tensor on ", device, ", but got one on ",
              tensor.device());
  return tensor.data_ptr<T>();
}

}  // namespace noisefloor::gpu

namespace noisefloor {

/// The device for a name that choose_device returns.
at::Device device_named(const std::string& name);

/// Turns on LibTorch's deterministic algorithms for as long as the result exists. The CPU is always
/// deterministic, so for it the result is null.
std::shared_ptr<void> hold_determinism(at::Device device);

}  // namespace noisefloor
