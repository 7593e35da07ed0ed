#include "engine/classroom/playground.h"

#include "engine/classroom/plane_data.h"
#include "engine/training/planning.h"
#include "engine/training/trainer.h"

namespace noisefloor::classroom {
namespace {

/// PyTorch's starting weights suit inputs of about this size.
constexpr double input_scale = 4;

Experiment plane_experiment(const Scene& scene, std::int64_t records, bool is_private) {
  Experiment experiment;
  experiment.data.train = "points";
  experiment.model.layers = parse_json(R"([
      {"type": "linear", "out_features": 24}, {"type": "relu"},
      {"type": "linear", "out_features": 24}, {"type": "relu"},
      {"type": "linear", "out_features": 2}])");
  experiment.optimizer = {.name = "adam", .learning_rate = 0.02};
  experiment.privacy = {.enabled = is_private,
                        .noise_multiplier = scene["noise_multiplier"].get<double>(),
                        .max_grad_norm = scene["max_grad_norm"].get<double>()};
  experiment.training = {.batch_size = std::min(scene["batch_size"].get<std::int64_t>(), records),
                         .steps = 1'000'000'000,
                         .seed = scene["seed"].get<std::int64_t>(),
                         .ema_decay = 0.95};
  return experiment;
}

/// A Trainer's records and sample rate are fixed, so a change of scene makes a new Trainer, which
/// takes the weights and the history of `earlier`.
std::unique_ptr<Trainer> next_trainer(const Trainer* earlier, const Experiment& experiment,
                                      const Dataset& data) {
  auto next = std::make_unique<Trainer>(plan_run(experiment, data.summary), data, plane_compute());
  if (earlier == nullptr) return next;
  TrainerState state = next->state();
  state.history = earlier->history();
  state.updates = earlier->steps_taken();
  next->restore(state, earlier->tensors(), false);
  return next;
}

Records grid_centres() {
  const Tensor line = (at::arange(Regions::side, at::kFloat) + 0.5) * (2.0 / Regions::side) - 1;
  const Tensor across = line.repeat({Regions::side});
  return {at::stack({across, -across.view({Regions::side, -1}).t().flatten()}, 1) * input_scale};
}

Regions regions_of(Trainer& trainer, const std::vector<Point>& points, bool has_outlier) {
  const auto log_odds = [&](const Records& records) {
    const Tensor outputs = trainer.outputs(records);
    const Tensor second = outputs.select(1, 1) - outputs.select(1, 0);
    return std::vector(elements<float>(second).begin(), elements<float>(second).end());
  };
  const std::vector<float> at_points = log_odds(plane_data(points, input_scale).train);
  std::array<double, 2> right{};
  std::array<double, 2> all{};
  for (std::size_t i = 0; i < points.size(); ++i) {
    const std::size_t group = points[i].is_minority ? 1 : 0;
    ++all.at(group);
    if ((at_points[i] > 0) == (points[i].label == 1)) ++right.at(group);
  }
  const double last =
      1 / (1 + std::exp((points.back().label == 1 ? -1.0 : 1.0) * at_points.back()));
  return {log_odds(grid_centres()), (right[0] + right[1]) / (all[0] + all[1]), right[1] / all[1],
          right[0] / all[0], has_outlier ? last : NAN};
}

}  // namespace

Playground::Playground() = default;
Playground::~Playground() = default;

void Playground::apply_scene(const Scene& scene) {
  points_ = all_points(scene);
  if (!points_.empty()) {
    const Dataset data = plane_data(points_, input_scale);
    plain_ = next_trainer(plain_.get(), plane_experiment(scene, data.train.size(), false), data);
    private_ = next_trainer(private_.get(), plane_experiment(scene, data.train.size(), true), data);
  }
  scene_ = scene;
}

double Playground::epsilon(bool is_last) {
  // Accounting is slower than a frame's steps, so ε is computed 2% ahead and kept for a while.
  const History& taken = private_->history();
  const std::int64_t steps = total_steps(taken);
  if (accounted_ == taken || (!is_last && slice(accounted_, 0, steps) == taken))
    return accounted_epsilon_;
  accounted_ = taken;
  if (!is_last && !taken.empty()) accounted_.back().steps += steps / 50;
  return accounted_epsilon_ = private_->plan().epsilon(accounted_, Effort::preview);
}

PlaygroundFrame Playground::advance(const Scene& scene, std::int64_t steps) {
  const ComputeScope scope(plane_compute());
  if (scene != scene_) apply_scene(scene);
  if (points_.empty()) return {};
  const std::int64_t last =
      scene["steps"].is_null() ? private_->plan().steps : scene["steps"].get<std::int64_t>();
  for (std::int64_t i = 0; i < steps && private_->steps_taken() < last; ++i) {
    plain_->step();
    const double share = private_->step()->share_clipped;
    if (std::isnan(share)) continue;
    share_clipped_ = std::isnan(share_clipped_) ? share : std::lerp(share_clipped_, share, 0.05);
  }
  const bool has_outlier = scene["outlier"];
  return {points_,
          has_outlier,
          regions_of(*plain_, points_, has_outlier),
          regions_of(*private_, points_, has_outlier),
          private_->steps_taken(),
          epsilon(steps == 0 || private_->steps_taken() >= last),
          private_->plan().delta(),
          share_clipped_};
}

}  // namespace noisefloor::classroom
