#pragma once

#include "engine/compute/random/stream.h"
#include "engine/data/records/dataset.h"
#include "engine/spec/settings.h"
#include "engine/training/compute_config.h"
#include "engine/training/planning.h"
#include "engine/training/selftest/cases.h"
#include "engine/training/trainer.h"

namespace noisefloor::testing {

using selftest::distance;
using selftest::normal;
using selftest::random_data;
using selftest::with_head;

/// The stream's standard normal values number `first` on, as a CPU tensor.
inline Tensor gaussian_tensor(const Stream& stream, std::int64_t first, std::int64_t count) {
  Tensor noise = at::empty({count}, at::kFloat);
  const auto values = elements<float>(noise);
  at::parallel_for(0, count, 1 << 15, [&](std::int64_t begin, std::int64_t end) {
    fill_gaussian(stream, first + begin, values.subspan(begin, end - begin));
  });
  return noise;
}

/// A seeded experiment on these layers, with `settings` such as {"privacy.delta": 1e-6} on top.
inline Experiment experiment_on(const Json& layers, const Json& settings = Json::object()) {
  Experiment experiment;
  experiment.data.builtin = "digits";
  experiment.model.layers = layers;
  experiment.privacy.noise_multiplier = 1;
  experiment.training = {.batch_size = 8, .steps = 3, .seed = 1};
  for (const auto& [key, value] : settings.items()) set_setting(experiment, key, value);
  return experiment;
}

inline std::unique_ptr<Trainer> make_trainer(const Experiment& experiment, const RunData& data,
                                             RunOptions options = {}) {
  if (options.device == "auto") options.device = "cpu";
  const RunPlan plan = plan_run(experiment, data.summary);
  const ComputeConfig compute = choose_compute(plan, options);
  // The trainer is used after this returns, so the scope lasts until the next one is made.
  static std::optional<ComputeScope> scope;
  scope.emplace(compute);
  return std::make_unique<Trainer>(plan, data, compute);
}

inline Tensor flat(const NamedTensors& tensors) {
  std::vector<Tensor> parts;
  for (const auto& [name, tensor] : tensors) parts.push_back(tensor.reshape(-1).to(at::kDouble));
  return at::cat(parts);
}

/// The weights after every step that the run allows.
inline Tensor trained(const Experiment& experiment, const RunData& data,
                      const RunOptions& options = {}) {
  const auto trainer = make_trainer(experiment, data, options);
  while (trainer->step()) {
  }
  return flat(trainer->weights());
}

inline Json one_linear_layer() { return Json::array({{{"type", "linear"}, {"out_features", 3}}}); }

}  // namespace noisefloor::testing
