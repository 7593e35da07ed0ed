#pragma once

#include "engine/data/preparation.h"
#include "engine/training/run_plan.h"

// From data as it was read to a plan, by way of the noisy preparation.
namespace noisefloor {

PreparationSettings preparation_settings(const Experiment& experiment, const DataSummary& exact);

struct PreparedPlan {
  DataSummary data;
  RunPlan plan;
};

/// Prepares the data under `key`, and plans the run on that.
PreparedPlan prepare_run(const Experiment& experiment, const DataSummary& exact, const Key& key,
                         bool is_for_export = false, double most_threshold_delta = 1);

/// The same with noise that no export ever uses, to show the owner what a run will be like and to
/// refuse one before it is charged. With a seed it is the run's own.
PreparedPlan forecast(const Experiment& experiment, const DataSummary& exact,
                      bool is_for_export = false);

}  // namespace noisefloor
