#pragma once

#include <array>

#include "engine/accounting/schedule.h"
#include "engine/spec/data_spec.h"

namespace noisefloor {

/// engine/zoo defines the model that each name stands for.
inline constexpr std::array preset_names{
    "additive",         "linear",   "mlp",         "cnn",  "tanh-cnn",   "scatter-linear",
    "scatter-whitened", "resnet18", "wide-resnet", "lstm", "transformer"};

/// The first five are for text models, and the rest for pictures.
inline constexpr std::array lora_target_names{
    "query", "key", "value", "output", "feed_forward", "layer1", "layer2", "layer3", "layer4"};

// An empty optional is a setting that the user left out, and whose default depends on the data or
// the preset. with_defaults fills it in. settings.h has each field's range and meaning.

struct ModelSpec {
  std::string preset;
  Json layers;  ///< Null where there is a preset.
  fs::path weights;
  std::string loss;
  fs::path file;  ///< An archive from torch.export.save.
  std::string batch_norm = "refuse";
  std::string pretrained;  ///< A folder or a hub name. The settings below go with it.
  std::optional<std::string> train;
  std::optional<double> head_share;
  std::optional<double> head_rate;
  std::int64_t lora_rank = 8;
  double lora_alpha = 16;
  std::vector<std::string> lora_targets;
  std::optional<std::int64_t> image_size;

  bool operator==(const ModelSpec&) const = default;
};

struct OptimizerSpec {
  std::optional<std::string> name;
  std::optional<double> learning_rate;
  std::optional<double> momentum;
  std::optional<double> weight_decay;
  std::vector<double> betas{0.9, 0.999};
  double alpha = 0.99;
  double eps = 1e-8;
  Schedule schedule{.final_ratio = 0.1};

  bool operator==(const OptimizerSpec&) const = default;
};

struct PrivacySpec {
  bool enabled = true;
  std::string mode = "explore";
  bool steerable = false;
  std::optional<double> target_epsilon;
  std::optional<double> noise_multiplier;
  std::optional<double> delta;
  double delta_share = 1;
  std::optional<double> max_grad_norm;
  std::string accountant = "prv";
  std::string clipping = "flat";
  std::vector<double> layer_bounds;
  double target_quantile = 0.5;
  double clip_learning_rate = 0.2;
  std::optional<double> count_noise;
  Schedule noise_schedule;
  Schedule clip_schedule;

  bool operator==(const PrivacySpec&) const = default;
};

struct TrainingSpec {
  std::optional<std::int64_t> batch_size;
  std::optional<double> epochs;
  std::optional<std::int64_t> steps;
  std::optional<std::int64_t> seed;
  std::optional<std::int64_t> physical_batch_size;
  std::optional<double> ema_decay;
  bool balance_classes = false;
  std::vector<double> class_weights;
  bool flip = false;
  std::int64_t crop_padding = 0;
  std::int64_t augmentation_multiplicity = 1;
  std::string precision = "auto";
  Json changes;  ///< What read_changes takes.

  bool operator==(const TrainingSpec&) const = default;
};

struct Experiment {
  DataSpec data;
  ModelSpec model;
  OptimizerSpec optimizer;
  PrivacySpec privacy;
  TrainingSpec training;

  bool operator==(const Experiment&) const = default;
};

/// Whether two experiments read the same records in the same way. A pretrained or imported model
/// affects that, through its tokenizer or the shape of its input.
inline bool reads_same_data(const Experiment& a, const Experiment& b) {
  return a.data == b.data && a.model.pretrained == b.model.pretrained &&
         a.model.file == b.model.file && a.model.batch_norm == b.model.batch_norm;
}

/// The experiment that the window opens on.
Experiment default_experiment();

/// Refuses a value out of its range, and settings that contradict each other.
void check_experiment(const Experiment& experiment);

inline constexpr double default_epsilon = 3;

inline bool has_noise(const Experiment& experiment) {
  return experiment.privacy.enabled && experiment.privacy.noise_multiplier != 0;
}

enum class Baseline { plain, clipping };

/// The same experiment with no privacy, or with clipping and no noise. A rate that suits clipped
/// gradients makes plain SGD diverge, so the plain baseline takes its default rate.
Experiment as_baseline(Experiment experiment, Baseline baseline);

/// Such as "cnn" or "all-MiniLM-L6-v2, lora", once defaults are filled in; empty for a list of
/// layers.
std::string model_name(const Experiment& experiment);

/// The same experiment as a Release run: on the real data, with noise, and with no seed.
Experiment as_release(Experiment experiment);

/// An experiment that synthesizes the same table at the same budget. It keeps no setting that was
/// meant for a model of the label.
Experiment as_synthesis(const Experiment& experiment);

}  // namespace noisefloor
