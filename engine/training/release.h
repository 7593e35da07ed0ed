#pragma once

#include "engine/training/run_plan.h"

// What sets a certified run apart (privacy rules 7 to 9).
namespace noisefloor {

/// The same experiment as a Release run: with noise, and with no seed.
Experiment as_release(Experiment experiment);

/// Refuses settings that a Release run cannot have, whatever its data.
void check_release_settings(const Experiment& experiment);

/// Whether the run can be certified: a Release run, or one with noise and no seed that is trained
/// in order to be exported.
bool is_bound_for_export(const RunPlan& plan, const DataSummary& data, bool is_for_export);

/// Refuses a run that no certificate would be true of, and fixes what the run will certify.
Certificate certify(const RunPlan& plan, const DataSummary& data);

}  // namespace noisefloor
