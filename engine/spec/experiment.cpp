#include "engine/spec/experiment.h"

#include "engine/spec/changes.h"
#include "engine/spec/schema.h"
#include "engine/spec/settings.h"

namespace noisefloor {
namespace {

void check_privacy(const PrivacySpec& privacy) {
  if (!privacy.enabled) return;
  if (privacy.noise_multiplier == 0 && privacy.target_epsilon) {
    refuse_key("privacy.noise_multiplier",
               "privacy.noise_multiplier is 0, so no step fits privacy.target_epsilon; leave one "
               "of them out");
  }
  if (privacy.clipping == "adaptive" && privacy.clip_schedule.type != "constant") {
    refuse_key("privacy.clip_schedule.type",
               "adaptive clipping sets C itself, so C cannot follow a schedule too");
  }
  if (!privacy.layer_bounds.empty() && privacy.clipping != "per_layer") {
    refuse_key("privacy.layer_bounds",
               "privacy.layer_bounds needs privacy.clipping to be \"per_layer\"");
  }
}

void check_release_settings(const Experiment& experiment) {
  const PrivacySpec& privacy = experiment.privacy;
  if (privacy.mode != "release") {
    if (privacy.steerable)
      refuse_key("privacy.steerable",
                 "privacy.steerable is for a Release run; an Explore run can always be steered");
    return;
  }
  if (experiment.training.seed)
    refuse_key("training.seed",
               "a Release run has no seed, since whoever knew it could remove the noise; leave "
               "training.seed out");
  if (!has_noise(experiment))
    refuse_key("privacy.mode", "a Release run needs noise; a baseline is an Explore run");
}

void check_model(const Experiment& experiment) {
  const ModelSpec& model = experiment.model;
  if (!model.preset.empty() && !model.layers.is_null())
    refuse_key("model.preset", "model.preset and model.layers both give a model; keep one");
  const auto refuse_if_set = [&](std::initializer_list<const char*> keys, std::string_view reason) {
    for (const char* key : keys) {
      if (const ExperimentSetting& setting = experiment_setting(key);
          setting.get(experiment) != setting.fallback)
        refuse_key(key, "{} {}", key, reason);
    }
  };
  if (experiment.data.synthesizes()) {
    refuse_if_set({"model.preset", "model.layers", "model.weights", "model.loss", "model.file",
                   "model.pretrained", "data.stand_in", "data.tuned_on"},
                  "does not go with synthesis, which has a model of its own; leave it out");
    if (!has_noise(experiment))
      refuse_key("privacy.noise_multiplier", "synthesis needs noise, so it has no baseline");
  }
  if (!model.file.empty()) {
    refuse_if_set({"model.preset", "model.layers", "model.weights", "model.pretrained"},
                  "cannot go with model.file, which gives the model and its weights; keep one");
  } else {
    refuse_if_set({"model.batch_norm"}, "is for a model from PyTorch; set model.file too");
  }
  if (!model.pretrained.empty()) {
    refuse_if_set(
        {"model.preset", "model.layers", "model.weights"},
        "cannot go with model.pretrained, which gives the model and its weights; keep one");
  } else {
    refuse_if_set({"model.train", "model.head_share", "model.head_rate", "model.lora_rank",
                   "model.lora_alpha", "model.lora_targets", "model.image_size"},
                  "is for a pretrained model; set model.pretrained too");
  }
}

}  // namespace

Experiment default_experiment() {
  Experiment experiment;
  experiment.data.builtin = "fashion-mnist-10k";
  experiment.model.preset = "cnn";
  experiment.privacy.target_epsilon = default_epsilon;
  return experiment;
}

void check_experiment(const Experiment& experiment) {
  for (const ExperimentSetting& setting : experiment_settings()) {
    if (const Json value = setting.get(experiment); !value.is_null()) checked(setting, value);
  }
  const DataSpec& data = experiment.data;
  if (data.builtin.empty() && data.train.empty()) {
    refuse_key("data.train", "the experiment needs data: set data.builtin or data.train");
  }
  if (!data.builtin.empty() && (!data.train.empty() || !data.test.empty())) {
    refuse_key("data.builtin",
               "data.builtin cannot go with data.train or data.test; keep one source");
  }
  if (!data.stand_in.empty() && data.tuned_on.empty()) {
    refuse_key(
        "data.tuned_on",
        "data.stand_in needs data.tuned_on, the run that made it; `noisefloor-cli synthesize "
        "--stand-in` writes both");
  }
  schema_from_json(data.schema);
  check_model(experiment);
  if (experiment.training.epochs && experiment.training.steps) {
    refuse_key("training.steps",
               "training.epochs and training.steps both give the length; keep one");
  }
  if (experiment.training.balance_classes && !experiment.training.class_weights.empty()) {
    refuse_key(
        "training.class_weights",
        "training.balance_classes and training.class_weights both give the weights; keep one");
  }
  if (experiment.optimizer.betas.size() != 2)
    refuse_key("optimizer.betas", "optimizer.betas must be two numbers");
  check_privacy(experiment.privacy);
  check_release_settings(experiment);
  const auto sets_noise = [](const Change& change) { return !std::isnan(change.noise_multiplier); };
  if (std::ranges::any_of(read_changes(experiment.training.changes), sets_noise) &&
      experiment.privacy.noise_multiplier == 0) {
    refuse_key("training.changes", "training.changes sets σ, so the first σ must be above 0");
  }
}

Experiment as_baseline(Experiment experiment, Baseline baseline) {
  experiment.privacy.mode = "explore";
  experiment.privacy.steerable = false;
  experiment.training.changes = nullptr;
  if (baseline == Baseline::plain) {
    if (experiment.privacy.enabled && experiment.optimizer.name.value_or("sgd") == "sgd")
      experiment.optimizer.learning_rate.reset();
    experiment.privacy.enabled = false;
  } else {
    experiment.privacy.enabled = true;
    experiment.privacy.noise_multiplier = 0;
    experiment.privacy.target_epsilon.reset();
  }
  return experiment;
}

std::string model_name(const Experiment& experiment) {
  if (experiment.data.synthesizes()) return "synthesizer";
  if (!experiment.model.file.empty()) return experiment.model.file.stem().string();
  const std::string& source = experiment.model.pretrained;
  if (source.empty()) return experiment.model.preset;
  std::string name = (fs::path(source) / "").parent_path().filename().string();
  if (!fs::path(source).is_absolute()) name = name.substr(0, name.find('@'));
  return experiment.model.train ? name + ", " + *experiment.model.train : name;
}

Experiment as_release(Experiment experiment) {
  PrivacySpec& privacy = experiment.privacy;
  // The plain baseline's rate is for gradients that are not clipped.
  if (!privacy.enabled) experiment.optimizer.learning_rate.reset();
  if (!has_noise(experiment)) {
    privacy.noise_multiplier.reset();
    experiment.training.changes = nullptr;
  }
  privacy.enabled = true;
  privacy.mode = "release";
  experiment.training.seed.reset();
  experiment.data.stand_in.clear();
  return experiment;
}

Experiment as_synthesis(const Experiment& experiment) {
  if (experiment.data.synthesizes()) return experiment;
  const PrivacySpec& privacy = experiment.privacy;
  Experiment made{.data = experiment.data,
                  .privacy = {.enabled = privacy.enabled,
                              .target_epsilon = privacy.target_epsilon,
                              .delta = privacy.delta,
                              .delta_share = privacy.delta_share,
                              .accountant = privacy.accountant},
                  .training = {.seed = experiment.training.seed}};
  if (!privacy.target_epsilon) made.privacy.noise_multiplier = privacy.noise_multiplier;
  DataSpec& data = made.data;
  data.task = "synthesis";
  data.test = data.stand_in = fs::path();
  data.tuned_on.clear();
  return made;
}

}  // namespace noisefloor
