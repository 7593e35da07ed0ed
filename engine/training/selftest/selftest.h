#pragma once

#include "engine/base/monitor.h"
#include "engine/compute/devices/device.h"

// Checks a device against the CPU. On the CPU itself, it checks the code that a GPU would run
// against the SIMD loops.
namespace noisefloor::selftest {

struct Check {
  std::string name;
  bool passed = false;
  std::string detail;
};

struct Result {
  std::string device;
  std::vector<Check> checks;

  bool passed() const;
  /// "All 44 checks passed on cuda:0."
  std::string verdict() const;
  /// A line for each check.
  std::string table() const;
};

enum class Form { brief, full };

/// `device` is as for choose_device.
Result run(const std::string& device, Form form, const Monitor& monitor = unmonitored);

/// Makes the calling thread compute on this device. A GPU first gets the brief test, once in each
/// process, and it throws if the GPU fails.
[[nodiscard]] ComputeScope use_tested_device(const ComputeConfig& compute, const Monitor& monitor);

}  // namespace noisefloor::selftest
