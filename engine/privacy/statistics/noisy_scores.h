#pragma once

#include "engine/privacy/statistics/outcomes.h"
#include "engine/privacy/statistics/queries.h"

namespace noisefloor {

/// Computes every score, and spends all that is left of `queries`. It withholds an accuracy whose
/// margin is over 0.05, and an AUC, a loss or an RMSE whose margin is over 0.15 of its scale.
///
/// With ScoredTask::corrects, the first queries give the Correction and the threshold, and the rest
/// score the model as it is with those.
Released<Scores> noisy_scores(std::vector<Outcome> outcomes, const ScoredTask& task,
                              Queries& queries);

}  // namespace noisefloor
