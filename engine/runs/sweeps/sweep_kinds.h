#pragma once

#include "engine/runs/sweeps/sweep.h"
#include "engine/runs/sweeps/sweep_axes.h"

// The sweeps that a user can ask for. Each refuses a value out of its range.
namespace noisefloor {

/// Every combination of the values. An axis that has none takes those of axis_around.
Sweep grid_sweep(const Experiment& experiment, const DataSummary& data,
                 const std::vector<SweepAxis>& axes, std::int64_t repeats, bool is_adaptive);

/// Six values of ε from 0.25 to 8, and the two baselines, each at a learning rate that suits it.
/// Without `repeats`, short runs are trained three times and long ones once.
Sweep trade_off_sweep(const Experiment& experiment, const DataSummary& data,
                      std::optional<std::int64_t> repeats = {});

/// An adaptive search for C, the learning rate and the batch size, around the experiment's own
/// values and at its ε.
Sweep suggestion_sweep(const Experiment& experiment, const DataSummary& data);

}  // namespace noisefloor
