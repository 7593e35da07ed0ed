#pragma once

#include <variant>

#include "engine/audit/canaries.h"
#include "engine/audit/membership.h"
#include "engine/audit/reconstruction.h"
#include "engine/classroom/playground.h"
#include "engine/classroom/slow_step.h"
#include "engine/classroom/two_worlds.h"

namespace noisefloor::classroom {

/// What a scene comes to, in the order of View.
using Showing = std::variant<PlaygroundFrame, SlowStep, TwoWorlds, audit::Membership,
                             audit::Reconstruction, audit::CanaryAudit>;

/// A lesson's step waits for this many steps of a playground that does not stop.
inline constexpr std::int64_t usual_playground_steps = 600;

/// Computes a scene to its end, on the calling thread. `watch` may see parts of the result sooner.
Showing perform(const Scene& scene, const RunOptions& options, const Monitor& monitor = unmonitored,
                const std::function<void(const Showing&)>& watch = {});

}  // namespace noisefloor::classroom
