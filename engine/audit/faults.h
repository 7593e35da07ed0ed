#pragma once

#include "engine/base/setting.h"
#include "engine/spec/run_plan.h"

// Faults to plant in an audited run. Each breaks the run, and leaves its claim as it was.
namespace noisefloor::audit {

const Setting& fault_setting();

/// The factors by which a fault changes what the run really does.
struct Fault {
  double noise_multiplier = 1;
  double max_grad_norm = 1;
  double sample_rate = 1;
  std::int64_t records_per_canary = 1;
};

/// Changes `plan` to have the fault, which is one of fault_setting's choices.
Fault plant_fault(const std::string& name, RunPlan& plan);

}  // namespace noisefloor::audit
