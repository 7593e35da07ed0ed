#pragma once

#include "engine/base/error.h"
#include "engine/compute/gpu/driver.h"
#include "engine/compute/kernels/dispatch.h"
#include "engine/training/selftest/selftest.h"

namespace noisefloor::selftest {

/// Where a computation runs: on the device that is tested, or on the CPU for reference.
struct Backend {
  std::string name = "cpu";
  bool is_tested = false;

  at::Device device() const { return device_named(name); }

  ComputeConfig compute() const {
    return {.device = name,
            .chunk_size = 4,
            .pads_chunks = is_tested,
            .is_repeatable = true,
            .memory_limit = 1 << 30};
  }

  Tensor compute(const std::function<Tensor(const Backend&)>& work) const {
    const PortableKernels kernels(is_tested);
    return work(*this).cpu();
  }
};

/// The device's result, and then the CPU's.
inline std::pair<Tensor, Tensor> both(const std::string& device,
                                      const std::function<Tensor(const Backend&)>& work) {
  return {Backend{device, true}.compute(work), Backend{}.compute(work)};
}

inline Check identical(const std::pair<Tensor, Tensor>& results) {
  const bool is_same = results.first.equal(results.second);
  return {{}, is_same, is_same ? "the same bits" : "the values differ"};
}

inline Check within(double gap, double tolerance) {
  return {
      {}, gap <= tolerance, fmt::format("differs by {:.1e}, of {:.0e} allowed", gap, tolerance)};
}

}  // namespace noisefloor::selftest
