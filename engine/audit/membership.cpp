#include "engine/audit/membership.h"

#include "engine/accounting/risk.h"
#include "engine/audit/rehearsal.h"

namespace noisefloor::audit {
namespace {

/// A loss that is not a number accuses nobody.
constexpr double worst_loss = 1e30;

Exposure train_and_attack(const RunPlan& plan, const Dataset& data, const RunOptions& options,
                          const Monitor& monitor, History& history) {
  Trainer trainer(plan, data, take_device(plan, options, monitor), monitor);
  const bool is_private = plan.experiment.privacy.enabled;
  while (const auto report = trainer.step()) {
    const double done = static_cast<double>(report->step) / static_cast<double>(plan.steps);
    monitor(is_private ? "Training with privacy" : "Training without privacy",
            (done + (is_private ? 1 : 0)) / 2);
  }
  history = trainer.history();
  const Tensor members = trainer.losses(Trainer::Split::train).nan_to_num(worst_loss);
  const Tensor others = trainer.losses(Trainer::Split::held_out).nan_to_num(worst_loss);
  return {{as_numbers(members), as_numbers(others)},
          measured_roc({as_numbers(-members), as_numbers(-others)}),
          trainer.evaluate()};
}

}  // namespace

const Setting& members_setting() {
  static const Setting setting{"members",
                               Setting::Kind::integer,
                               "How many of the training records to train on, or else all; few are "
                               "easier to learn by heart.",
                               {},
                               10,
                               1e9};
  return setting;
}

Membership infer_membership(const Experiment& experiment, const Dataset& data,
                            std::optional<std::int64_t> members, const RunOptions& options,
                            const Monitor& monitor) {
  if (data.test.size() == 0)
    refuse("the attack needs held-out records as non-members, and this data has none");
  Experiment noisy = as_noisy_exploration(experiment);
  std::optional<Dataset> sample;
  if (members && checked(members_setting(), *members) < data.train.units()) {
    sample = with_records(data, lots(noisy, data.train.units()).argsort().slice(0, 0, members));
    if (noisy.training.batch_size > members) noisy.training.batch_size = members;
  }
  const Dataset& used = sample ? *sample : data;
  monitor("Calibrating the noise", 0);
  const RunPlan plan = plan_run(noisy, used.summary);
  History history;
  Membership result{.delta = plan.delta()};
  result.plain = train_and_attack(plan_run(as_baseline(noisy, Baseline::plain), used.summary), used,
                                  options, monitor, history);
  result.guarded = train_and_attack(plan, used, options, monitor, history);
  result.epsilon = plan.epsilon(history);
  const PrivacyProfile profile = profile_of(history);
  result.bound = bounding_roc(profile);
  result.greatest_advantage = attack_advantage(profile);
  return result;
}

}  // namespace noisefloor::audit
