#pragma once

#include <cmath>
#include <vector>

namespace noisefloor {

/// The held-out units of a task with two classes, by the probability that the model gives the
/// positive class. It gives the ROC curve, the calibration and any threshold's confusion matrix.
/// A person's rows weigh 1 together.
struct RiskHistogram {
  std::vector<double> edges;  ///< One more than the bins, rising from 0 to 1.
  std::vector<double> means;  ///< The mean probability in each bin.
  std::vector<double> negatives;
  std::vector<double> positives;
  double noise = 0;  ///< The standard deviation of the noise on each count, which may be negative.

  bool empty() const { return means.empty(); }
  std::size_t bin_of(double probability) const;
};

/// What happens when each unit at or above a threshold is called positive.
struct Confusion {
  double true_positives = 0;
  double false_positives = 0;
  double positives = 0;
  double negatives = 0;

  double flagged() const { return true_positives + false_positives; }
  double recall() const { return true_positives / positives; }
  double precision() const { return true_positives / flagged(); }
  double false_positive_rate() const { return false_positives / negatives; }
  double accuracy() const {
    return (true_positives + negatives - false_positives) / (positives + negatives);
  }
};

/// A threshold inside a bin divides it by a smooth estimate.
Confusion confusion_at(const RiskHistogram& risks, double threshold);

double mean_risk(const RiskHistogram& risks);

/// The edges of an exact histogram: every 0.5%, and every 0.1% within 5% of either end.
const std::vector<double>& exact_risk_edges();

/// A change to a model's output, which makes its mean and spread fit the held-out units. It applies
/// to the log-odds of the positive class, or to a standardised prediction.
struct Correction {
  double slope = 1;
  double shift = 0;

  double of_probability(double probability) const;
};

/// Platt scaling, fitted by weighted least squares. It keeps close to no change unless the counts
/// speak clearly against that, since a few held-out units say less than the many trained on.
Correction fit_correction(const RiskHistogram& risks);

/// The histogram that the corrected model has.
RiskHistogram corrected(RiskHistogram risks, const Correction& correction);

/// An outcome is rare if fewer units than this have it.
inline constexpr double rare_outcome_share = 0.2;

/// One half, unless that would find under a quarter of a rare outcome. Then it is the threshold
/// with the best F1 score, if the probabilities are taken as right.
double default_threshold(const RiskHistogram& risks);

inline double logistic(double log_odds) { return 1 / (1 + std::exp(-log_odds)); }
inline double logit(double probability) { return std::log(probability / (1 - probability)); }

}  // namespace noisefloor
