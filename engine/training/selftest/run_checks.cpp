#include "engine/training/selftest/run_checks.h"

#include "engine/spec/settings.h"
#include "engine/training/planning.h"
#include "engine/training/selftest/backend.h"
#include "engine/training/trainer.h"

namespace noisefloor::selftest {
namespace {

constexpr std::int64_t records = 30;
constexpr const char* dense_layers = R"({"type":"linear","out_features":9}, {"type":"tanh"})";

/// How far the steps move each weight.
Tensor weight_changes(const Backend& backend, const char* layers, const Dataset& data,
                      const Json& settings, int break_at = 0) {
  Experiment experiment;
  experiment.data.builtin = "digits";
  experiment.model.layers = with_head(layers);
  experiment.privacy.noise_multiplier = 0.5;
  experiment.training = {.batch_size = 7, .steps = 6, .seed = 1};
  experiment.training.precision = "float32";
  for (const auto& [key, value] : settings.items()) set_setting(experiment, key, value);
  const RunPlan plan = plan_run(experiment, data.summary);
  auto trainer = std::make_unique<Trainer>(plan, data, backend.compute());
  const NamedTensors start = trainer->weights();
  while (trainer->take_step()) {
    if (trainer->steps_taken() != break_at) continue;
    NamedTensors saved = trainer->tensors();
    for (auto& [name, tensor] : saved) tensor = tensor.cpu();
    const TrainerState state = trainer->state();
    trainer = std::make_unique<Trainer>(plan, data, backend.compute());
    trainer->restore(state, saved, /*keeps_chunk_size=*/true);
  }
  std::vector<Tensor> moves;
  for (const auto& [name, value] : trainer->weights())
    moves.push_back((value - start.at(name)).flatten());
  return at::cat(moves);
}

Check compare(const std::string& device, const char* layers, const Dataset& data,
              const Json& settings = Json::object()) {
  const auto [actual, expected] = both(device, [&](const Backend& backend) {
    return weight_changes(backend, layers, data, settings);
  });
  return within(distance(actual, expected), 1e-3);
}

}  // namespace

LayerCase pictures() {
  return {"", {2, 6, 6}, R"({"type":"conv2d","out_channels":5,"kernel_size":3}, {"type":"tanh"},
      {"type":"dropout","p":0.2})"};
}

Check check_run(const std::string& device, const Json& settings) {
  return compare(device, pictures().layers, random_data(records, pictures().input), settings);
}

Check check_regression(const std::string& device) {
  Dataset data = random_data(records, {5});
  data.summary.classes.clear();
  data.train.y = data.test.y = normal({records, data.summary.outputs}, 6);
  return compare(device, dense_layers, data);
}

Check check_persons(const std::string& device) {
  Dataset data = random_data(records, {20});
  // One person has more rows than a chunk holds.
  data.train.starts = at::tensor({0, 1, 3, 4, 13, 15, 18, 19, 23, 26, 27, 30}, at::kLong);
  data.summary.unit = "person";
  data.summary.train_records = data.train.units();
  return compare(device, dense_layers, data);
}

Check check_categories(const std::string& device) {
  Dataset data = random_data(records, {5});
  data.train.x = normal({records, 3}, 6);
  data.train.x.select(1, 1).copy_(at::arange(records).remainder(4));
  data.train.one_hot = {at::tensor({0, 1, 1, 1, 2}, at::kLong),
                        at::tensor({0, 1, 2, 3, 0}, at::kFloat)};
  return compare(device, dense_layers, data);
}

Check check_repeat(const std::string& device, const LayerCase& one, int break_at) {
  const Dataset data = random_data(records, one.input, one.vocabulary);
  const Json settings{{"training.precision", "auto"}, {"optimizer.name", "adam"}};
  const auto once = [&](int at) {
    return Backend{device, true}.compute([&](const Backend& backend) {
      return weight_changes(backend, one.layers, data, settings, at);
    });
  };
  return identical({once(0), once(break_at)});
}

}  // namespace noisefloor::selftest
