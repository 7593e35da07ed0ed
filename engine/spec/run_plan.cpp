#include "engine/spec/run_plan.h"

#include "engine/base/text.h"

namespace noisefloor {

History RunPlan::upcoming(std::int64_t step, double noise) const {
  History history;
  const auto extend_to = [&](std::int64_t end) {
    const History whole = scheduled({noise, sample_rate, steps}, experiment.privacy.noise_schedule);
    history = concatenated(std::move(history), slice(whole, std::exchange(step, end), end));
  };
  for (const Change& change : changes) {
    if (change.step <= step || change.step > steps || std::isnan(change.noise_multiplier)) continue;
    extend_to(change.step - 1);
    noise = change.noise_multiplier;
  }
  extend_to(steps);
  return history;
}

double RunPlan::epsilon(const History& taken, Effort effort) const {
  if (certificate) return certificate->epsilon + certificate->inherited_epsilon;
  if (noise_multiplier == 0) return INFINITY;
  // Each step was approved in a history that fits the budget, so the budget is an upper bound too.
  return std::min(overhead.epsilon(taken, delta(), accountant(), effort),
                  budget ? budget->value : INFINITY);
}

double count_noise(const Experiment& experiment, double noise_multiplier) {
  if (noise_multiplier == 0) return 0;
  const double usual =
      std::max(static_cast<double>(*experiment.training.batch_size) / 20, noise_multiplier);
  const double noise = experiment.privacy.count_noise.value_or(usual);
  if (!(2 * noise > noise_multiplier)) {
    refuse_key("privacy.count_noise",
               "privacy.count_noise is {}, so at σ = {} the count alone would spend the whole "
               "step; it must be above σ/2",
               format_number(noise), format_number(noise_multiplier));
  }
  return noise;
}

}  // namespace noisefloor
