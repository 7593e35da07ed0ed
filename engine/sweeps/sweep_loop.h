#pragma once

#include "engine/sweeps/sweep.h"
#include "engine/training/run_loop.h"

namespace noisefloor {

/// Runs what is left of a stored sweep on `data`, one trial after another on each worker. It
/// reports only SweepProgress, and returns the last, which says whether it finished or was stopped.
SweepProgress run_sweep(const std::string& id, const Dataset& data, const RunOptions& options,
                        const RunLink& link = {});

}  // namespace noisefloor
