#include "engine/audit/attack_setup.h"

namespace noisefloor::audit {

void check_has_label(const Experiment& experiment) {
  if (experiment.data.synthesizes())
    refuse_key("data.task", "the attacks and the audit need a model of a label, not a synthesizer");
}

Experiment as_noisy_exploration(Experiment experiment) {
  check_has_label(experiment);
  PrivacySpec& privacy = experiment.privacy;
  privacy.enabled = true;
  privacy.mode = "explore";
  privacy.steerable = false;
  if (privacy.noise_multiplier == 0) privacy.noise_multiplier.reset();
  return experiment;
}

Tensor uniform_draws(const Experiment& experiment, std::int64_t count) {
  const Key key = Key::from(experiment.training.seed);
  Tensor values = at::empty({count}, at::kFloat);
  fill_uniform({&key, Purpose::audit}, elements<float>(values));
  return values;
}

RunData with_records(const RunData& data, const Tensor& units) {
  const Tensor numbers =
      data.train.starts.defined() ? data.train.starts.index_select(0, units) : units;
  RunData chosen = data;
  chosen.features = std::make_shared<FixedFeatures>();
  chosen.train = data.train.only(numbers);
  chosen.summary.train_records = numbers.size(0);
  return chosen;
}

std::vector<double> as_numbers(const Tensor& values) {
  const Tensor dense = values.to(at::kCPU, at::kDouble).contiguous();
  const auto numbers = elements<const double>(dense);
  return {numbers.begin(), numbers.end()};
}

}  // namespace noisefloor::audit
