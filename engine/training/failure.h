#pragma once

#include "engine/spec/progress.h"

namespace noisefloor {

/// The exception that is being handled, in words for a user.
Failure current_failure();

}  // namespace noisefloor
