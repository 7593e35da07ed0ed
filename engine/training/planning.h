#pragma once

#include "engine/privacy/statistics/preparation.h"
#include "engine/spec/run_plan.h"

// From an experiment and its data to the plan of a run, by way of the noisy preparation.
namespace noisefloor {

/// Checks everything that can be checked before training, and calibrates σ. It makes no tensor.
/// `data` comes from prepare_run, or else is taken as public.
RunPlan plan_run(const Experiment& experiment, const DataSummary& data, bool is_for_export = false);

/// Fills in what follows from the experiment, the layers and the data.
void complete_plan(RunPlan& plan, const DataSummary& data);

PreparationSettings preparation_settings(const Experiment& experiment, const DataSummary& exact);

struct PreparedPlan {
  DataSummary data;
  RunPlan plan;
};

/// Prepares the data under `key`, and plans the run on that.
PreparedPlan prepare_run(const Experiment& experiment, const DataSummary& exact, const Key& key,
                         bool is_for_export = false, double most_threshold_delta = 1);

/// The same with throwaway noise, which no export uses. It previews a run for the owner, and lets a
/// run be refused before it is charged. With a seed, the noise is that of the real run.
PreparedPlan forecast(const Experiment& experiment, const DataSummary& exact,
                      bool is_for_export = false);

}  // namespace noisefloor
