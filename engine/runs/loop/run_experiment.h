#pragma once

#include "engine/runs/loop/run_context.h"
#include "engine/zoo/run_data.h"

namespace noisefloor {

/// Prepares the data, plans, trains, measures, and keeps the run in the workspace, all on the
/// calling thread.
RunResult run_experiment(const Experiment& experiment, const RunData& read,
                         const RunOptions& options, const RunContext& context = {},
                         const Trial& trial = {});

/// Resumes a stopped or interrupted run from its checkpoint. Refuses data that has changed.
RunResult resume_run(const std::string& id, const RunData& read, const RunOptions& options,
                     const RunContext& context = {}, const Trial& trial = {});

}  // namespace noisefloor
