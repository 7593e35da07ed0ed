#include "engine/workers/relay.h"

#include "engine/workers/team.h"

// Open MPI does not run on Windows, so there are no workers to relay to.
namespace noisefloor::workers {

void run_on_workers(const Json& /*job*/, const RunOptions& /*options*/, const RunLink& /*link*/) {
  refuse("{}", lack_of_mpi());
}

void serve_relay(const std::string& /*options_line*/) { refuse("{}", lack_of_mpi()); }

}  // namespace noisefloor::workers
