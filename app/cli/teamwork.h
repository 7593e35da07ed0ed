#pragma once

#include "app/cli/command.h"
#include "engine/training/progress.h"

namespace noisefloor::cli {

/// --workers, for the subcommands that train.
void add_workers_option(CLI::App& app, RunOptions& options);

/// Runs `lead` with `options`. Where mpirun or srun has started several processes, only the first
/// does, with the team in its options; the others follow it and print nothing. `own`, if there is
/// one, reads the experiment that this process was given.
Output with_team(const RunOptions& options, const std::function<Experiment()>& own,
                 const std::function<Output(const RunOptions&)>& lead);

}  // namespace noisefloor::cli
