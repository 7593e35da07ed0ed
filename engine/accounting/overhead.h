#pragma once

#include "engine/accounting/accountant.h"

namespace noisefloor {

/// What a run on private data spends beside its steps. It is all zeros for public data.
///
/// The noisy count of units is released first. Its ε is added by basic composition, so q and the
/// number of steps may depend on it. The preparation's queries are all Gaussian, so even when
/// chosen adaptively they compose to one phase with q = 1 (Smith and Thakurta 2022). The scores
/// read only held-out units and the steps only training units, so no unit pays for both (parallel
/// composition).
struct Overhead {
  double count_epsilon = 0;
  double preparation_sigma = 0;  ///< 0 if the preparation makes no query.
  /// The probability that a noisy threshold releases a name that only one unit has.
  double threshold_delta = 0;
  /// The part of the stated δ that the Gaussian phases may not use, with `threshold_delta` in it.
  double reserved_delta = 0;
  bool has_noisy_scores = false;

  /// The preparation's phase, and then `steps`.
  History before(const History& steps) const;

  /// The whole cost of a run that takes `steps`. It is a bound unless the accountant is GDP.
  double epsilon(const History& steps, double delta, Accountant accountant,
                 Effort effort = Effort::full) const;

  /// The least noise at which the scores cost a held-out unit no more than `steps` cost a training
  /// unit. It is 0 if the scores need no noise, and infinite if nothing is left for them.
  double scores_sigma(const History& steps, double delta, Accountant accountant) const;

  /// Upper bounds on δ at each ε for the whole run, for the unit that it exposes the most.
  PrivacyProfile profile(const History& steps, double scores_sigma) const;
};

/// The least σ at which one Gaussian release of sensitivity 1 costs no more than (ε, δ).
double gaussian_sigma(double epsilon, double delta, Accountant accountant);

}  // namespace noisefloor
