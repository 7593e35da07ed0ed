#pragma once

#include "engine/runs/workers/process_group.h"

namespace noisefloor::workers {

/// Carries out the leader's commands until the leader ends the job, and then leaves the group.
/// `own`, if given, reads the experiment that this worker was started with. Errors are sent to the
/// leader, which reports them.
void follow(ProcessGroup& group, const RunOptions& options,
            const std::function<Experiment()>& own = {});

}  // namespace noisefloor::workers
