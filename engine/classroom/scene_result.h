#pragma once

#include "engine/audit/canaries.h"
#include "engine/audit/membership.h"
#include "engine/audit/reconstruction.h"
#include "engine/classroom/playground.h"
#include "engine/classroom/slow_step.h"
#include "engine/classroom/two_worlds.h"

namespace noisefloor::classroom {

/// The result of computing a scene. The alternatives are in the order of View.
using SceneResult = std::variant<PlaygroundFrame, SlowStep, TwoWorlds, audit::Membership,
                                 audit::Reconstruction, audit::CanaryAudit>;

/// How many steps compute_scene trains a playground that sets no last step.
inline constexpr std::int64_t usual_playground_steps = 600;

/// Computes a scene to its end, on the calling thread. `watch` may see parts of the result sooner.
SceneResult compute_scene(const Scene& scene, const RunOptions& options,
                          const Monitor& monitor = unmonitored,
                          const std::function<void(const SceneResult&)>& watch = {});

}  // namespace noisefloor::classroom
