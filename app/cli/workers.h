#pragma once

#include "app/cli/command.h"
#include "engine/runs/run_thread.h"

namespace noisefloor::cli {

/// --workers, for the subcommands that train.
void add_workers_option(CLI::App& app, RunOptions& options);

/// Calls `lead` with a run thread and `options`. If mpirun or srun has started several processes,
/// only the first calls `lead`, and its thread leads the group; the others follow it and print
/// nothing. `read_own_experiment`, which may be empty, reads the experiment that this process was
/// given.
Output with_process_group(const RunOptions& options,
                          const std::function<Experiment()>& read_own_experiment,
                          const std::function<Output(RunThread&, const RunOptions&)>& lead);

}  // namespace noisefloor::cli
