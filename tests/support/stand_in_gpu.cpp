#include "tests/support/stand_in_gpu.h"

#include <ranges>
#include <set>

#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <c10/core/CPUAllocator.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <torch/library.h>

#include "engine/compute/gpu/driver.h"

namespace noisefloor::testing {
namespace {

constexpr auto spare = c10::DeviceType::PrivateUse1;

StandInGpu state;
thread_local c10::DeviceIndex current = 0;

struct Recording {
  std::vector<std::function<void()>> steps;
  /// Operators have to run for their shapes, so what they overwrite is put back afterwards.
  std::vector<std::pair<Tensor, Tensor>> overwritten;
};
thread_local Recording* recording = nullptr;

c10::Storage storage_on(at::Device device, const c10::Storage& storage) {
  at::DataPtr data(
      storage.mutable_data(), new c10::Storage(storage),
      [](void* owner) { delete static_cast<c10::Storage*>(owner); }, device);
  return {c10::Storage::use_byte_size_t(), storage.nbytes(), std::move(data),
          c10::GetCPUAllocator(), true};
}

/// The same memory, as a tensor of `device`.
Tensor seen_from(at::Device device, const Tensor& tensor) {
  Tensor alias = at::detail::make_tensor<c10::TensorImpl>(
      storage_on(device, tensor.storage()),
      c10::DispatchKeySet(device.is_cpu() ? c10::DispatchKey::CPU : c10::DispatchKey::PrivateUse1),
      tensor.dtype());
  alias.unsafeGetTensorImpl()->set_sizes_and_strides(tensor.sizes(), tensor.strides(),
                                                     tensor.storage_offset());
  return alias;
}

void wait_for_device(const std::string& name) {
  TORCH_CHECK(recording == nullptr, name, " waits for the device while a graph is recorded");
  ++state.waits;
}

/// One call of an operator, with the CPU's tensors in place of the device's.
class Call {
 public:
  Call(const c10::OperatorHandle& op, torch::jit::Stack given)
      : op_(op), name_(op.schema().name()), arguments_(std::move(given)) {
    static const std::set<std::string> readers{"aten::_local_scalar_dense", "aten::nonzero",
                                               "aten::equal", "aten::bincount",
                                               "aten::masked_select"};
    if (readers.contains(name_)) wait_for_device(name_);
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
      const c10::AliasInfo* alias = op.schema().arguments()[i].alias_info();
      arguments_[i] = for_host(arguments_[i], alias != nullptr && alias->isWrite());
    }
  }

  torch::jit::Stack run() {
    torch::jit::Stack results = on_cpu(op_, arguments_);
    // An operator may give its output tensor a new size, and new memory.
    for (const auto& [given, host] : written_) {
      if (given.sizes() == host.sizes() && given.data_ptr() == host.data_ptr()) continue;
      given.unsafeGetTensorImpl()->set_storage_keep_dtype(storage_on(device_, host.storage()));
      given.unsafeGetTensorImpl()->set_sizes_and_strides(host.sizes(), host.strides(),
                                                         host.storage_offset());
    }
    // A kernel's output is empty when it is made, and must not be emptied again by a replay.
    if (recording != nullptr && !name_.starts_with("aten::empty")) record(results);
    for (c10::IValue& result : results) {
      if (!result.isTensor()) continue;
      const auto same = std::ranges::find_if(
          written_, [&](const auto& pair) { return pair.second.is_same(result.toTensor()); });
      result = same != written_.end() ? same->first : seen_from(device_, result.toTensor());
    }
    return results;
  }

 private:
  static torch::jit::Stack on_cpu(const c10::OperatorHandle& op, torch::jit::Stack stack) {
    op.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), &stack);
    return stack;
  }

  void record(const torch::jit::Stack& results) const {
    recording->steps.emplace_back([op = op_, arguments = arguments_, results] {
      const torch::jit::Stack again = on_cpu(op, arguments);
      for (std::size_t i = 0; i < results.size(); ++i) {
        if (results[i].isTensor() &&
            results[i].toTensor().data_ptr() != again[i].toTensor().data_ptr())
          results[i].toTensor().copy_(again[i].toTensor());
      }
    });
  }

  void note(at::Device device) {
    TORCH_CHECK(device.index() == current, name_, " got ", device, " in a thread of another GPU");
  }

  Tensor for_host(const Tensor& tensor, bool is_written) {
    if (!tensor.defined()) return tensor;
    Tensor host = tensor;
    if (!tensor.is_cpu()) {
      note(tensor.device());
      host = seen_from(at::kCPU, tensor);
    } else if (name_ == "aten::copy_") {
      wait_for_device(name_);
    } else {
      TORCH_CHECK(tensor.dim() == 0 && !is_written, name_, " got tensors of two devices");
    }
    if (is_written) written_.emplace_back(tensor, host);
    if (is_written && recording != nullptr && host.numel() > 0)
      recording->overwritten.emplace_back(host, host.clone());
    return host;
  }

  c10::IValue for_host(const c10::IValue& value, bool is_written) {
    if (value.isTensor()) return for_host(value.toTensor(), is_written);
    if (value.isDevice()) {
      note(value.toDevice());
      return at::Device(at::kCPU);
    }
    if (!value.isTensorList() && !value.isOptionalTensorList()) return value;
    const c10::impl::GenericList list = value.toList().copy();
    for (std::size_t i = 0; i < list.size(); ++i) list.set(i, for_host(list.get(i), false));
    return list;
  }

  c10::OperatorHandle op_;
  std::string name_;
  torch::jit::Stack arguments_;
  at::Device device_{spare, current};
  std::vector<std::pair<Tensor, Tensor>> written_;
};

void run_operator(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  for (c10::IValue& result :
       Call(op, torch::jit::pop(*stack, op.schema().arguments().size())).run())
    stack->push_back(std::move(result));
}

class StandInDriver final : public gpu::Driver {
 public:
  int count() override { return 2; }
  at::Device device(int number) override { return {spare, static_cast<c10::DeviceIndex>(number)}; }
  std::string name(int /*number*/) override { return "Stand-in"; }
  GpuInfo describe(int number) override {
    return {name(number), state.free_bytes + (std::int64_t{number} << 29), std::int64_t{4} << 30};
  }
  std::function<void()> make_current(at::Device device) override {
    return [before = std::exchange(current, device.index())] { current = before; };
  }

  Tensor upload(const Tensor& host) override {
    TORCH_CHECK(recording == nullptr, "a graph would replay this upload from freed memory");
    return seen_from(device(current), host.clone(at::MemoryFormat::Contiguous));
  }

  void launch(const gpu::Kernel& kernel) override {
    gpu::Kernel own = kernel;
    if (auto* update = std::get_if<gpu::NoisyUpdate>(&own);
        update && current == state.weak_noise_on)
      update->rule.deviation *= 0.99F;
    gpu::run_on_host(own);
    if (recording != nullptr) recording->steps.emplace_back([own] { gpu::run_on_host(own); });
  }

  std::function<void()> record(const std::function<void()>& work) override {
    Recording made;
    const auto end = [&] {
      recording = nullptr;
      for (const auto& [tensor, before] : made.overwritten | std::views::reverse)
        tensor.copy_(before);
    };
    recording = &made;
    try {
      work();
      TORCH_CHECK(state.can_record, "this GPU records no graph");
    } catch (...) {
      end();
      throw;
    }
    end();
    return [steps = made.steps] {
      ++state.replays;
      for (const auto& step : steps) step();
    };
  }
};

struct Hooks final : at::PrivateUse1HooksInterface {
  bool hasPrimaryContext(c10::DeviceIndex /*index*/) const override { return true; }
};

}  // namespace

StandInGpu& StandInGpu::install() {
  static StandInDriver driver;
  if (std::exchange(gpu::driver(), &driver) == &driver) return state = {};
  // Autograd asks for the accelerator by its name.
  c10::register_privateuse1_backend("stand_in");
  static Hooks hooks;
  at::RegisterPrivateUse1HooksInterface(&hooks);
  static const c10::impl::NoOpDeviceGuardImpl<spare> guard;
  const c10::impl::DeviceGuardImplRegistrar registrar(spare, &guard);
  const auto boxed = [] { return torch::CppFunction::makeFromBoxedFunction<&run_operator>(); };
  static torch::Library any(torch::Library::IMPL, "_", c10::DispatchKey::PrivateUse1, __FILE__, 0);
  any.fallback(boxed());
  static torch::Library aten(torch::Library::IMPL, "aten", c10::DispatchKey::PrivateUse1, __FILE__,
                             0);
  for (const char* name : {"copy_", "_convolution"}) aten.impl(name, boxed());
  return state;
}

}  // namespace noisefloor::testing
