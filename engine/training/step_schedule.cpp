#include "engine/training/step_schedule.h"

#include "engine/spec/settings.h"

namespace noisefloor {

void StepSchedule::apply(const Change& change) {
  if (!std::isnan(change.noise_multiplier) && plan_.noise_multiplier > 0)
    base_.noise_multiplier = change.noise_multiplier;
  if (!std::isnan(change.max_grad_norm)) base_.max_grad_norm = change.max_grad_norm;
  if (!std::isnan(change.learning_rate)) base_.learning_rate = change.learning_rate;
}

StepReport StepSchedule::next(std::int64_t taken) {
  const auto& changes = plan_.changes;
  for (; next_change_ < changes.size() && changes[next_change_].step <= taken + 1; ++next_change_)
    apply(changes[next_change_]);
  // The user's steering overrides a planned change for the same step.
  if (steered_) apply(*steered_);
  const Experiment& experiment = plan_.experiment;
  const auto factor = [&](const Schedule& schedule) {
    return schedule_factor(schedule, taken, plan_.steps);
  };
  return {
      .step = taken + 1,
      .noise_multiplier = std::min(
          base_.noise_multiplier * factor(experiment.privacy.noise_schedule), max_noise_multiplier),
      .max_grad_norm = experiment.privacy.enabled
                           ? base_.max_grad_norm * factor(experiment.privacy.clip_schedule)
                           : INFINITY,
      .learning_rate = base_.learning_rate * factor(experiment.optimizer.schedule),
      .steered = steered_.has_value(),
      .change = steered_.value_or(Change())};
}

void StepSchedule::steer(const Steering& steering, std::int64_t taken) {
  const PrivacySpec& privacy = plan_.experiment.privacy;
  Change change = steered_.value_or(Change());
  bool is_new = false;
  const auto take = [&](const char* key, const std::optional<double>& wanted, double current,
                        double& field) {
    if (!wanted ||
        checked(experiment_setting(key), *wanted) == (std::isnan(field) ? current : field))
      return;
    field = *wanted;
    is_new = true;
  };
  if (privacy.enabled)
    take("privacy.noise_multiplier", steering.noise_multiplier, base_.noise_multiplier,
         change.noise_multiplier);
  take("privacy.max_grad_norm", steering.max_grad_norm, base_.max_grad_norm, change.max_grad_norm);
  take("optimizer.learning_rate", steering.learning_rate, base_.learning_rate,
       change.learning_rate);
  if (is_new && plan_.certificate && !privacy.steerable)
    refuse(
        "the schedule of a run that is bound for export is fixed, unless it is a steerable Release "
        "run");
  if (!std::isnan(change.noise_multiplier) &&
      (change.noise_multiplier == 0 || plan_.noise_multiplier == 0))
    refuse("σ cannot go to 0, or from it, during a run");
  if (privacy.clipping == "adaptive" && !std::isnan(change.noise_multiplier)) {
    for (const Phase& phase : plan_.upcoming(taken, change.noise_multiplier))
      count_noise(plan_.experiment, phase.noise_multiplier);
  }
  if (is_new) steered_ = change;
}

History StepSchedule::upcoming(std::int64_t taken) {
  const double sigma = next(taken).noise_multiplier;
  return concatenated({{sigma, plan_.sample_rate, 1}},
                      plan_.upcoming(taken + 1, base_.noise_multiplier));
}

void StepSchedule::restore(const Change& base, std::int64_t taken) {
  apply(base);
  next_change_ =
      std::ranges::upper_bound(plan_.changes, taken, {}, &Change::step) - plan_.changes.begin();
}

}  // namespace noisefloor
