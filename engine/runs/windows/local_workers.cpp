#include "engine/runs/local_workers.h"

// Open MPI does not run on Windows, so there are no workers to relay to.
namespace noisefloor::workers {

void run_on_workers(const Json& /*job*/, const RunOptions& /*options*/,
                    const RunContext& /*context*/) {
  refuse("{}", why_no_mpi());
}

void serve_as_worker(const std::string& /*options_line*/) { refuse("{}", why_no_mpi()); }

}  // namespace noisefloor::workers
