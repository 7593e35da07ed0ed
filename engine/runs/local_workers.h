#pragma once

#include "engine/runs/loop/run_context.h"

// Runs a job on RunOptions::workers processes of this machine, with the usual commands and
// progress. The calling program is not one of them, so it survives a worker that dies, and can
// report it.
namespace noisefloor::workers {

/// The hidden subcommand of noisefloor-cli that calls serve_as_worker.
inline constexpr const char* worker_command = "worker";

/// `job` is {"train": experiment}, {"resume": id} or {"sweep": id}. It relays `context`'s commands
/// to the workers, and reports all their progress, including the result.
void run_on_workers(const Json& job, const RunOptions& options, const RunContext& context);

/// The main function of a worker process. The leader reads its commands from standard input.
void serve_as_worker(const std::string& options_line);

}  // namespace noisefloor::workers
