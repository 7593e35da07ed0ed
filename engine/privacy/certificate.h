#pragma once

#include "engine/spec/data_summary.h"
#include "engine/spec/run_plan.h"

// Which runs are certified, and what they certify. See "Certified runs" in docs/guarantee.md.
namespace noisefloor {

/// Whether the run can be certified: a Release run, or one with noise and no seed that is trained
/// in order to be exported.
bool is_bound_for_export(const RunPlan& plan, const DataSummary& data, bool is_for_export);

/// Fixes the steps and the ε that the run certifies. Refuses a run for which they would not hold.
Certificate certify(const RunPlan& plan, const DataSummary& data);

}  // namespace noisefloor
