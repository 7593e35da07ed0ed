#pragma once

#include "engine/privacy/statistics/queries.h"

namespace noisefloor {

/// How the model does on one held-out row.
struct Outcome {
  double weight = 1;  ///< A unit's rows weigh at most 1 together.
  double loss = 0;
  double squared_error = 0;  ///< For regression, in the model's units.
  std::int64_t label = 0;
  std::int64_t guess = 0;
  double log_odds = 0;      ///< Of the second class, where there are two.
  std::int64_t group = -1;  ///< −1 for none.

  bool is_right() const { return guess == label; }
};

/// What is known of the task without looking at a record.
struct ScoredTask {
  std::int64_t classes = 0;  ///< 0 for regression.
  std::int64_t groups = 0;
  double target_scale = 1;
  double units = 0;  ///< A noisy count of the held-out units.
};

/// Computes every score, and spends all that is left of `queries`. It withholds an accuracy or AUC
/// whose margin is over 0.05, and a loss or RMSE whose margin is over a tenth of its scale.
Released<Scores> noisy_scores(const std::vector<Outcome>& outcomes, const ScoredTask& task,
                              Queries& queries);

}  // namespace noisefloor
