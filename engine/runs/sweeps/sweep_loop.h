#pragma once

#include "engine/runs/loop/run_experiment.h"
#include "engine/runs/sweeps/sweep.h"

namespace noisefloor {

/// Runs what is left of a stored sweep on `data`, one trial after another on each worker. It
/// reports only SweepProgress, and returns the last, which says whether it finished or was stopped.
SweepProgress run_sweep(const std::string& id, const RunData& data, const RunOptions& options,
                        const RunContext& context = {});

}  // namespace noisefloor
