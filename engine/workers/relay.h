#pragma once

#include "engine/training/run_loop.h"

// A job on RunOptions::workers processes of this machine, seen as any other. The program that asks
// for it is not one of them, so it outlives a worker that dies, and can say so.
namespace noisefloor::workers {

/// The hidden subcommand of noisefloor-cli that calls serve_relay.
inline constexpr const char* relay_command = "worker";

/// `job` is {"train": experiment}, {"resume": id} or {"sweep": id}. It passes on `link`'s orders,
/// and reports everything up to and with the result.
void run_on_workers(const Json& job, const RunOptions& options, const RunLink& link);

/// The whole life of one of those processes. The leader's orders come on standard input.
void serve_relay(const std::string& options_line);

}  // namespace noisefloor::workers
