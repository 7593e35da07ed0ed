#include "engine/audit/membership.h"

#include "engine/accounting/risk.h"
#include "engine/audit/attack_setup.h"

namespace noisefloor::audit {
namespace {

/// Replaces a loss that is NaN, so that its record is the last to be taken for a member.
constexpr double worst_loss = 1e30;

AttackResult train_and_attack(const RunPlan& plan, const RunData& data, const RunOptions& options,
                              const Monitor& monitor, History& history) {
  const ComputeConfig compute = choose_compute(plan, options);
  const ComputeScope scope = selftest::use_tested_device(compute, monitor);
  Trainer trainer(plan, data, compute, monitor);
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

Membership infer_membership(const Experiment& experiment, const RunData& data,
                            std::optional<std::int64_t> members, const RunOptions& options,
                            const Monitor& monitor) {
  if (data.test.size() == 0)
    refuse("the attack needs held-out records as non-members, and this data has none");
  Experiment noisy = as_noisy_exploration(experiment);
  std::optional<RunData> sample;
  if (members && checked(members_setting(), *members) < data.train.units()) {
    sample =
        with_records(data, uniform_draws(noisy, data.train.units()).argsort().slice(0, 0, members));
    if (noisy.training.batch_size > members) noisy.training.batch_size = members;
  }
  const RunData& used = sample ? *sample : data;
  monitor("Calibrating the noise", 0);
  const RunPlan plan = plan_run(noisy, used.summary);
  History history;
  Membership result{.delta = plan.delta()};
  result.plain = train_and_attack(plan_run(as_baseline(noisy, Baseline::plain), used.summary), used,
                                  options, monitor, history);
  result.with_privacy = train_and_attack(plan, used, options, monitor, history);
  result.epsilon = plan.epsilon(history);
  const PrivacyProfile profile = profile_of(history);
  result.bound = bounding_roc(profile);
  result.greatest_advantage = attack_advantage(profile);
  return result;
}

}  // namespace noisefloor::audit
