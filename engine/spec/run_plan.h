#pragma once

#include "engine/accounting/calibration.h"
#include "engine/spec/changes.h"
#include "engine/spec/experiment.h"
#include "engine/spec/model_summary.h"

namespace noisefloor {

/// The guarantee of a run that is meant for export. It is fixed before the first step.
struct Certificate {
  History history;  ///< The planned steps that fit the budget.
  double epsilon = 0;
  /// For a steerable run, the orders at which the Rényi filter limits it to `history`'s divergence.
  std::vector<double> orders;
  double scores_sigma = 0;  ///< See Overhead::scores_sigma.
  /// The cost of the certified runs on this data that made the starting weights, on top of
  /// `epsilon`.
  double inherited_epsilon = 0;
  double inherited_delta = 0;
};

/// An experiment with everything worked out for its data. The sampler, the calibration and the
/// accountant all read the one sample_rate here.
struct RunPlan {
  Experiment experiment;  ///< With its defaults filled in.
  Json layers;
  ModelSummary model;
  /// The experiment as the user gave it. It holds nothing derived from this run's noisy count, so
  /// another run may start from it.
  Experiment given;
  std::string unit = "row";
  Overhead overhead;
  std::int64_t records = 0;        ///< The training units: a noisy count, unless they are public.
  std::int64_t exact_records = 0;  ///< For the owner; 0 in a Release run.
  double sample_rate = 0;
  std::int64_t steps = 0;
  double noise_multiplier = 0;  ///< Before the schedule; 0 without privacy.
  std::optional<Target> budget;
  std::vector<Change> changes;
  std::optional<Certificate> certificate;  ///< For a Release run or an unseeded `train --out`.
  std::vector<std::string> notices;

  double delta() const { return *experiment.privacy.delta * experiment.privacy.delta_share; }
  double stated_delta() const { return delta() + (certificate ? certificate->inherited_delta : 0); }
  bool is_release() const { return certificate && experiment.privacy.mode == "release"; }
  Accountant accountant() const { return parse_accountant(experiment.privacy.accountant); }

  /// The steps from `step` on, if σ before the schedule is `noise` until the next change.
  History upcoming(std::int64_t step, double noise) const;
  /// An upper bound on ε for a run of this plan that has taken these steps.
  double epsilon(const History& taken, Effort effort = Effort::full) const;
  /// The share of the steps, and their number, in which a pretrained model's head trains alone.
  double head_share() const {
    return experiment.model.train == "head" ? 0 : experiment.model.head_share.value_or(0);
  }
  std::int64_t head_steps() const { return steps_in(head_share()); }
  std::int64_t steps_in(double share) const {
    return static_cast<std::int64_t>(std::ceil(share * static_cast<double>(steps)));
  }
};

/// The standard deviation of the noise on adaptive clipping's count, in a step that is accounted at
/// `noise_multiplier`. Refuses one that would use up all of the step's privacy.
double count_noise(const Experiment& experiment, double noise_multiplier);

}  // namespace noisefloor
