#pragma once

#include <optional>
#include <span>

#include "engine/spec/released.h"

namespace noisefloor {

/// How the model does on one held-out row.
struct Outcome {
  double weight = 1;  ///< A unit's rows weigh at most 1 together.
  double loss = 0;
  double squared_error = 0;  ///< For regression, in the model's units.
  std::int64_t label = 0;
  std::int64_t guess = 0;
  /// For two classes, the log-odds of the positive one. For regression, the first prediction.
  double output = 0;
  std::int64_t group = -1;    ///< −1 for none.
  double target = 0;          ///< For regression, the first target.
  double squared_target = 0;  ///< The mean square of all the targets.
  double share_right = 0;     ///< For next_token, of the row's tokens.

  bool is_right() const { return guess == label; }
};

/// What is known of the task without looking at a held-out record.
struct ScoredTask {
  std::int64_t classes = 0;  ///< 0 for regression and next_token.
  std::int64_t tokens = 0;   ///< For next_token, how many the model chooses among.
  std::int64_t groups = 0;
  double target_scale = 1;
  double units = 0;  ///< A noisy count of the held-out units.
  /// The mean that was taken off the target, if there is one target and it is standardised.
  std::optional<double> target_mean;
  std::int64_t positive_class = 1;
  double positive_share = NAN;  ///< From the preparation, if it has one.
  /// The threshold that the class weights give, or NaN for one that is chosen from the scores.
  double threshold = 0.5;
  bool corrects = false;  ///< Whether the scores are used to correct the model.
};

/// The rows' weights between `edges`, with each bin's exact mean.
RiskHistogram count_risks(std::span<const Outcome> outcomes, std::vector<double> edges,
                          std::int64_t positive_class);

/// The rows' weights on a grid of `size` by `size` from `least` to `most`, row after row.
std::vector<double> count_predictions(std::span<const Outcome> outcomes, double least, double most,
                                      std::size_t size);

/// The same counts with their range in the label's units.
PredictionGrid as_grid(const std::vector<double>& counts, double least, double most,
                       const ScoredTask& task);

/// The entropy of classes that have these counts: the loss of always answering their shares.
double entropy_of(const std::vector<double>& counts);

}  // namespace noisefloor
