#pragma once

#include <functional>

#include "engine/workers/team.h"

namespace noisefloor::workers {

/// Carries out the leader's orders until it is dismissed, and leaves the team. `own`, if there is
/// one, reads the experiment that this worker was started with. What goes wrong is for the leader
/// to report.
void follow(Team& team, const RunOptions& options, const std::function<Experiment()>& own = {});

}  // namespace noisefloor::workers
