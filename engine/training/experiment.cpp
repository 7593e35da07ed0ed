#include "engine/training/experiment.h"

#include <algorithm>
#include <cmath>

#include "engine/data/preparation.h"
#include "engine/data/table/column.h"
#include "engine/models/presets.h"
#include "engine/pretrained/architectures.h"
#include "engine/pretrained/tuning.h"
#include "engine/training/release.h"
#include "engine/training/settings.h"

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

void check_model(const Experiment& experiment) {
  const ModelSpec& model = experiment.model;
  if (!model.preset.empty() && !model.layers.is_null())
    refuse_key("model.preset", "model.preset and model.layers both give a model; keep one");
  const bool is_pretrained = !experiment.data.pretrained.empty();
  const auto refuse_if_set = [&](std::initializer_list<const char*> keys, std::string_view reason) {
    for (const char* key : keys) {
      if (const ExperimentSetting& setting = experiment_setting(key);
          setting.get(experiment) != setting.fallback)
        refuse_key(key, "{} {}", key, reason);
    }
  };
  if (is_pretrained) {
    refuse_if_set(
        {"model.preset", "model.layers", "model.weights"},
        "cannot go with model.pretrained, which gives the model and its weights; keep one");
  } else {
    refuse_if_set({"model.train", "model.lora_rank", "model.lora_alpha", "model.lora_targets",
                   "model.image_size"},
                  "is for a pretrained model; set model.pretrained too");
  }
}

template <typename T>
void fill(std::optional<T>& setting, const std::type_identity_t<T>& value) {
  if (!setting) setting = value;
}

void fill_optimizer(OptimizerSpec& optimizer, const Tuning& tuning, bool is_private) {
  fill(optimizer.name, tuning.optimizer);
  // A rate that was tuned for one optimizer ruins another.
  const bool is_tuned = optimizer.name == tuning.optimizer;
  const double untuned = optimizer.name != "sgd" ? 1e-3
                         : is_private            ? Tuning().learning_rate
                                                 : Tuning().plain_learning_rate;
  fill(optimizer.learning_rate, !is_tuned    ? untuned
                                : is_private ? tuning.learning_rate
                                             : tuning.plain_learning_rate);
  fill(optimizer.momentum, is_tuned ? tuning.momentum : 0);
  fill(optimizer.weight_decay, optimizer.name == "adamw" ? 0.01 : 0);
}

Tuning tuning_for(const ModelSpec& model, const DataSummary& data) {
  if (!data.pretrained.is_null()) return pretrained::tuning(model, data);
  if (!model.layers.is_null()) return general_tuning(data);
  return (model.preset.empty() ? preset_for(data) : find_preset(model.preset)).tuning(data);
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
  schema_from_json(data.schema);
  check_model(experiment);
  if (experiment.training.epochs && experiment.training.steps) {
    refuse_key("training.steps",
               "training.epochs and training.steps both give the length; keep one");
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

Experiment with_defaults(Experiment experiment, const DataSummary& data) {
  ModelSpec& model = experiment.model;
  if (!data.pretrained.is_null()) model = pretrained::with_defaults(model, data);
  Tuning tuning = tuning_for(model, data);
  if (data.protection == Protection::all && data.expects_text != data.input.is_tokens) {
    // q and the steps may follow the count, but not what the preparation finds in the columns.
    const Tuning expected = tuning_for(model, {.input = {.is_tokens = data.expects_text},
                                               .train_records = data.train_records,
                                               .pretrained = data.pretrained});
    tuning.batch_size = expected.batch_size;
    tuning.epochs = expected.epochs;
  }
  if (data.pretrained.is_null() && model.preset.empty() && model.layers.is_null())
    model.preset = preset_for(data).name;
  fill_optimizer(experiment.optimizer, tuning, experiment.privacy.enabled);

  PrivacySpec& privacy = experiment.privacy;
  if (!privacy.noise_multiplier) fill(privacy.target_epsilon, default_epsilon);
  fill(privacy.delta,
       std::isnan(data.default_delta) ? default_delta(data.train_records) : data.default_delta);
  // A filter is a rule about Rényi divergences.
  if (privacy.steerable) privacy.accountant = "rdp";
  fill(privacy.max_grad_norm, tuning.max_grad_norm);

  TrainingSpec& training = experiment.training;
  fill(training.batch_size, tuning.batch_size);
  if (!training.steps) fill(training.epochs, tuning.epochs);
  fill(training.ema_decay, tuning.ema_decay);
  return experiment;
}

Experiment with_lasting_defaults(Experiment experiment, const DataSummary& data) {
  if (data.protection == Protection::none) return with_defaults(experiment, data);
  const auto at_size = [&](DataSummary sized, std::int64_t records) {
    sized.train_records = records;
    sized.default_delta = NAN;
    return with_defaults(experiment, sized);
  };
  std::vector<Experiment> variants{at_size(data, 10), at_size(data, 1'000'000'000)};
  if (data.protection == Protection::all && data.pretrained.is_null()) {
    // The preparation decides whether the label is a quantity, and whether a table is text.
    DataSummary other = data;
    other.classes = data.is_regression() ? std::vector<std::string>(2) : std::vector<std::string>();
    variants.push_back(at_size(other, 10));
    other.input.is_tokens = data.input.is_tokens != data.encoding.contains("columns");
    variants.push_back(at_size(other, 10));
    other.classes = data.classes;
    variants.push_back(at_size(other, 10));
  }
  for (const ExperimentSetting& setting : experiment_settings()) {
    const Json value = setting.get(variants[0]);
    if (std::ranges::all_of(variants, [&](const auto& one) { return setting.get(one) == value; }))
      setting.set(experiment, value);
  }
  return experiment;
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

Json model_layers(const Experiment& experiment, const DataSummary& data) {
  const ModelSpec& model = experiment.model;
  if (!data.pretrained.is_null())
    return pretrained::layers(pretrained::with_defaults(model, data), data);
  if (!model.layers.is_null()) return model.layers;
  return (model.preset.empty() ? preset_for(data) : find_preset(model.preset)).layers(data);
}

std::string model_name(const Experiment& experiment) {
  const std::string& source = experiment.data.pretrained;
  if (source.empty()) return experiment.model.preset;
  std::string name = (fs::path(source) / "").parent_path().filename().string();
  if (!fs::path(source).is_absolute()) name = name.substr(0, name.find('@'));
  return experiment.model.train ? name + ", " + *experiment.model.train : name;
}

}  // namespace noisefloor
