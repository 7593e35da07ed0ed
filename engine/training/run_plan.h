#pragma once

#include "engine/accounting/calibration.h"
#include "engine/models/model_summary.h"
#include "engine/training/changes.h"
#include "engine/training/experiment.h"

namespace noisefloor {

/// What a run that is bound for export promises before its first step.
struct Certificate {
  History history;  ///< The planned steps that fit the budget.
  double epsilon = 0;
  /// For a steerable run, the Rényi orders at which it is held to that history's divergence.
  std::vector<double> orders;
  double scores_sigma = 0;  ///< See Overhead::scores_sigma.
  /// The cost of the certified runs on this data that made the starting weights, on top of
  /// `epsilon`.
  double inherited_epsilon = 0;
  double inherited_delta = 0;
};

/// What an experiment comes to on its data. The sampler, the calibration and the accountant all
/// read the one sample_rate here.
struct RunPlan {
  Experiment experiment;  ///< With its defaults filled in.
  Json layers;
  ModelSummary model;
  /// As the user gave it. What follows from this run's noisy count is not in it, so it is what
  /// another run may start from.
  Experiment given;
  std::string unit = "row";
  Overhead overhead;
  std::int64_t records =
      0;  ///< The units that are trained on; a noisy count, unless they are public.
  std::int64_t exact_records = 0;  ///< For the owner; 0 in a Release run.
  double sample_rate = 0;
  std::int64_t steps = 0;
  double noise_multiplier = 0;  ///< Before the schedule; 0 without privacy.
  std::optional<Target> budget;
  std::vector<Change> changes;
  std::optional<Certificate>
      certificate;  ///< For a Release run, and for an unseeded `train --out`.
  std::vector<std::string> notices;

  double delta() const { return *experiment.privacy.delta; }
  double stated_delta() const { return delta() + (certificate ? certificate->inherited_delta : 0); }
  bool is_release() const { return certificate && experiment.privacy.mode == "release"; }
  Accountant accountant() const { return parse_accountant(experiment.privacy.accountant); }

  /// The steps from `step` on, if σ before the schedule is `noise` until the next change.
  History upcoming(std::int64_t step, double noise) const;
  /// An upper bound on ε for a run of this plan that has taken these steps.
  double epsilon(const History& taken, Effort effort = Effort::full) const;
  std::int64_t steps_in(double share) const {
    return static_cast<std::int64_t>(std::ceil(share * static_cast<double>(steps)));
  }
};

/// Checks everything that can be checked before training, and calibrates σ. It makes no tensor.
/// `data` is prepared (forecast.h), or else is taken as public.
RunPlan plan_run(const Experiment& experiment, const DataSummary& data, bool is_for_export = false);

/// Fills in what follows from the experiment, the layers and the data.
void complete_plan(RunPlan& plan, const DataSummary& data);

/// The standard deviation of the noise on adaptive clipping's count, in a step that is accounted at
/// `noise_multiplier`. Refuses one that would use up all of the step's privacy.
double count_noise(const Experiment& experiment, double noise_multiplier);

}  // namespace noisefloor
