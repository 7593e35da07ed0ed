#include "engine/classroom/scene.h"

#include "engine/audit/canaries.h"
#include "engine/audit/membership.h"
#include "engine/audit/reconstruction.h"
#include "engine/base/text.h"

namespace noisefloor::classroom {
namespace {

using enum Setting::Kind;
using Control = ExperimentSetting;

/// A control for an experiment's setting, with a start and a range that suit a view. Its key has no
/// section: "training.seed" becomes "seed".
Control control_for(const std::string& key, Json start, double least, double most,
                    const char* help = nullptr) {
  Control control = experiment_setting(key);
  if (help != nullptr) control.help = help;
  control.key = key.substr(key.find('.') + 1);
  control.fallback = std::move(start);
  control.least = least;
  control.most = most;
  control.usual_least = control.usual_most = 0;
  return control;
}

Control with_slider(Control control, double least, double most) {
  control.usual_least = least;
  control.usual_most = most;
  return control;
}

Control noise(double start, double least) {
  return with_slider(control_for("privacy.noise_multiplier", start, least, 1000), 0.2, 30);
}

Control clip() {
  return with_slider(control_for("privacy.max_grad_norm", 1.0, 1e-3, 1e3), 0.05, 200);
}

Control seed(int start) {
  return control_for(
      "training.seed", start, 0, 1e9,
      "Decides the points, the batches and the noise, so that a room sees the same.");
}

std::vector<Control> playground_controls() {
  return {{{"pattern", choice, "The points that both models learn; a click adds more.", "moons", 0,
            0, pattern_names()},
           "Points"},
          {{"outlier", flag, "Adds one point on the wrong side.", false}, "Outlier"},
          noise(2, 0),
          clip(),
          with_slider(control_for("training.batch_size", 64, 1, 1000), 4, 800),
          {{"steps", integer, "Where training stops; without it, training goes on.", {}, 0, 1e6},
           "Stop at step"},
          seed(1)};
}

std::vector<Control> step_controls() {
  return {
      {{"stage",
        choice,
        "How much of the step is shown.",
        "sample",
        0,
        0,
        {"sample", "gradients", "clip", "sum", "noise"}},
       "Stage"},
      {{"step", integer, "Which step of the run is shown.", 1, 1, 1000}, "Step"},
      noise(1, 0),
      with_slider(clip(), 0.1, 10),
      with_slider(control_for("training.batch_size", 10, 1, slow_step_points), 2, slow_step_points),
      seed(2)};
}

std::vector<Control> worlds_controls() {
  return {
      noise(1, 0.2),
      clip(),
      {{"sample_rate", number, "The chance that the person is in a step's batch.", 1.0, 1e-4, 1},
       "Sample rate",
       0.001,
       1},
      {{"steps", integer, "How many steps the attacker sees.", 1, 1, 10'000}, "Steps", 1, 10'000},
      with_slider(control_for("privacy.delta", 1e-5, 1e-12, 0.5), 1e-10, 1e-2),
      {{"threshold", number,
        "The attacker accuses above this output, in standard deviations of the noise.", 1.0, -5,
        1000},
       "Threshold"}};
}

Control target_epsilon() {
  return control_for("privacy.target_epsilon", {}, 0.01, 1000,
                     "The budget to train at, in place of the experiment's.");
}

Control epochs() {
  return control_for("training.epochs", {}, 0.01, 1e6,
                     "How long to train, in place of the experiment's length.");
}

}  // namespace

const Setting& view_setting() {
  static const Setting setting{
      .key = "view",
      .kind = choice,
      .help = "What the page shows.",
      .choices = {"playground", "step", "worlds", "membership", "reconstruction", "audit"}};
  return setting;
}

const std::string& view_name(View view) {
  return view_setting().choices.at(static_cast<std::size_t>(view));
}

const std::vector<ExperimentSetting>& controls(View view) {
  static const std::array<std::vector<Control>, view_count> all{
      playground_controls(),
      step_controls(),
      worlds_controls(),
      {{audit::members_setting(), "Members"}, epochs(), target_epsilon()},
      {{audit::record_setting(), "Record"}, target_epsilon()},
      {{audit::canaries_setting(), "Canaries"},
       {audit::fault_setting(), "Fault"},
       target_epsilon()}};
  return all.at(static_cast<std::size_t>(view));
}

Scene::Scene(View view) : view_(view) {
  for (const Control& control : controls(view)) values_[control.key] = control.fallback;
}

void Scene::set(const std::string& key, const Json& value) {
  const auto& all = controls(view_);
  const auto control = std::ranges::find(all, key, &Setting::key);
  if (control == all.end()) {
    std::vector<std::string> keys;
    keys.reserve(all.size());
    for (const Control& known : all) keys.push_back(known.key);
    refuse("the {} view has no setting {}; it has {}", view_name(view_), in_quotes(key),
           joined(keys));
  }
  values_[key] = value.is_null() ? control->fallback : checked(*control, value);
}

std::vector<Point> all_points(const Scene& scene) {
  std::vector<Point> points = pattern_points(scene["pattern"], scene["seed"]);
  points.insert(points.end(), scene.points.begin(), scene.points.end());
  if (scene["outlier"] == true) points.push_back(outlier_of(scene["pattern"]));
  return points;
}

Experiment attacked_experiment(const Scene& scene) {
  Experiment experiment = scene.experiment.value_or(default_experiment());
  if (const Json& budget = scene["target_epsilon"]; !budget.is_null()) {
    experiment.privacy.enabled = true;
    experiment.privacy.target_epsilon = budget.get<double>();
    experiment.privacy.noise_multiplier.reset();
    experiment.training.changes = nullptr;
  }
  if (scene.view() == View::membership && !scene["epochs"].is_null()) {
    experiment.training.epochs = scene["epochs"].get<double>();
    experiment.training.steps.reset();
  }
  return experiment;
}

}  // namespace noisefloor::classroom
