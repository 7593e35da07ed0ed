#include "engine/zoo/defaults.h"

#include "engine/base/text.h"
#include "engine/privacy/statistics/preparation.h"
#include "engine/spec/settings.h"
#include "engine/zoo/presets/presets.h"
#include "engine/zoo/presets/table_tuning.h"
#include "engine/zoo/pretrained/architectures.h"

namespace noisefloor {
namespace {

template <typename T>
void fill(std::optional<T>& setting, const std::type_identity_t<T>& value) {
  if (!setting) setting = value;
}

void fill_optimizer(OptimizerSpec& optimizer, const Hyperparameters& tuning, bool is_private) {
  fill(optimizer.name, tuning.optimizer);
  // A rate that was tuned for one optimizer ruins another.
  const bool is_tuned = optimizer.name == tuning.optimizer;
  const double untuned = optimizer.name != "sgd" ? 1e-3
                         : is_private            ? Hyperparameters().learning_rate
                                                 : Hyperparameters().plain_learning_rate;
  fill(optimizer.learning_rate, !is_tuned    ? untuned
                                : is_private ? tuning.learning_rate
                                             : tuning.plain_learning_rate);
  fill(optimizer.momentum, is_tuned ? tuning.momentum : 0);
  fill(optimizer.weight_decay, optimizer.name == "adamw" ? 0.01 : 0);
}

ModelSpec with_pretrained_defaults(ModelSpec model, const DataSummary& data) {
  const bool is_text = data.input.is_tokens;
  if (!model.train) model.train = is_text ? "lora" : "head";
  if (model.train == "lora" && model.lora_targets.empty())
    model.lora_targets = is_text ? std::vector<std::string>{"query", "value"}
                                 : std::vector<std::string>{"layer3", "layer4"};
  if (!is_text && !model.image_size) {
    // A ResNet halves a picture five times, so a small picture is enlarged first.
    const std::int64_t side = std::max(data.input.shape.at(1), data.input.shape.at(2));
    model.image_size = std::clamp<std::int64_t>((3 * side + 31) / 32 * 32, 64, 224);
  }
  return model;
}

/// `model` has its defaults filled in.
Hyperparameters pretrained_tuning(const ModelSpec& model, const DataSummary& data) {
  struct Choice {
    double rate;
    double epochs;
    double ema_decay = 0;
    double max_grad_norm = 1;
  };
  // For text, and for pictures.
  static const std::map<std::string, std::array<Choice, 2>> choices{
      {"head", {{{0.03, 40, 0.9}, {0.01, 40, 0.9}}}},
      {"last_block", {{{0.005, 3}, {0.002, 6, 0.9}}}},
      {"bias", {{{0.01, 3}, {0.003, 3}}}},
      {"lora", {{{0.005, 3}, {0.003, 3}}}},
      {"all", {{{0.0025, 3, 0, 3}, {0.0003, 3}}}}};
  const Choice& choice = choices.at(*model.train).at(data.input.is_tokens ? 0 : 1);
  const bool is_head = model.train == "head";
  return {.optimizer = "adam",
          .learning_rate = choice.rate,
          .max_grad_norm = choice.max_grad_norm,
          .batch_size = batch_for(data, is_head ? 0.125 : 0.06, 4096),
          .epochs = choice.epochs,
          .ema_decay = choice.ema_decay,
          .plain_learning_rate = choice.rate / (is_head                ? 2
                                                : model.train == "all" ? 20
                                                                       : 5)};
}

/// The preset that `model` names, or else the usual one for this kind of data.
const Preset& preset_for(const ModelSpec& model, const DataSummary& data) {
  if (!model.preset.empty()) return find_preset(model.preset);
  if (data.input.is_tokens) return find_preset("lstm");
  if (data.kind == DataSummary::Kind::table) return find_preset("additive");
  return find_preset(data.kind == DataSummary::Kind::image ? "cnn" : "linear");
}

Hyperparameters tuning_for(const ModelSpec& model, const DataSummary& data, double epsilon) {
  if (!data.pretrained.is_null()) return pretrained_tuning(model, data);
  if (!model.layers.is_null() && may_use_ramps(model)) return additive_tuning(data, epsilon);
  if (!model.layers.is_null() || !model.file.empty())
    return {.batch_size = batch_for(data, 0.02, 1024)};
  return preset_for(model, data).tuning(data, epsilon);
}

}  // namespace

Experiment with_defaults(Experiment experiment, const DataSummary& data) {
  ModelSpec& model = experiment.model;
  if (!data.pretrained.is_null()) model = with_pretrained_defaults(model, data);
  const double epsilon = experiment.privacy.target_epsilon.value_or(default_epsilon);
  Hyperparameters tuning = tuning_for(model, data, epsilon);
  if (data.protection == Protection::all && data.expects_text != data.input.is_tokens) {
    // q and the steps may depend on the noisy count, but not on the preparation's other answers.
    const DataSummary assumed{
        .kind = data.expects_text ? DataSummary::Kind::text : DataSummary::Kind::table,
        .input = {.is_tokens = data.expects_text},
        .train_records = data.train_records,
        .pretrained = data.pretrained};
    const Hyperparameters expected = tuning_for(model, assumed, epsilon);
    tuning.batch_size = expected.batch_size;
    tuning.epochs = expected.epochs;
  }
  if (data.pretrained.is_null() && model.preset.empty() && model.layers.is_null() &&
      model.file.empty())
    model.preset = preset_for(model, data).name;
  fill_optimizer(experiment.optimizer, tuning, experiment.privacy.enabled);

  PrivacySpec& privacy = experiment.privacy;
  if (!privacy.noise_multiplier) fill(privacy.target_epsilon, default_epsilon);
  fill(privacy.delta,
       std::isnan(data.default_delta) ? default_delta(data.train_records) : data.default_delta);
  // A steerable run uses a Rényi filter, which needs the RDP accountant.
  if (privacy.steerable) privacy.accountant = "rdp";
  fill(privacy.max_grad_norm, tuning.max_grad_norm);

  TrainingSpec& training = experiment.training;
  fill(training.batch_size, tuning.batch_size);
  if (!training.steps) fill(training.epochs, tuning.epochs);
  fill(training.ema_decay, tuning.ema_decay);
  return experiment;
}

Experiment with_size_independent_defaults(Experiment experiment, const DataSummary& data) {
  const auto at_size = [&](DataSummary sized, std::int64_t records) {
    sized.train_records = records;
    sized.default_delta = NAN;
    return with_defaults(experiment, sized);
  };
  std::vector<Experiment> variants{with_defaults(experiment, data)};
  // A rate that follows ε is left out too, so that it goes on following when ε is changed.
  for (const double epsilon : {1e-3, 100.0}) {
    Experiment other = experiment;
    other.privacy.target_epsilon = epsilon;
    variants.push_back(with_defaults(other, data));
    variants.back().privacy.target_epsilon = variants[0].privacy.target_epsilon;
  }
  if (data.protection != Protection::none) {
    variants.push_back(at_size(data, 10));
    variants.push_back(at_size(data, 1'000'000'000));
  }
  if (data.protection == Protection::all && data.pretrained.is_null()) {
    // The preparation decides whether the label is a quantity, and whether a table is text.
    DataSummary other = data;
    other.classes = data.is_regression() ? std::vector<std::string>(2) : std::vector<std::string>();
    variants.push_back(at_size(other, 10));
    // It also finds the classes' shares, which a table's C follows.
    DataSummary rare = data;
    rare.classes.resize(2);
    rare.class_shares = {0.99, 0.01};
    variants.push_back(at_size(rare, 10));
    other.input.is_tokens = data.input.is_tokens != data.encoding.contains("columns");
    if (data.encoding.contains("columns"))
      other.kind = other.input.is_tokens ? DataSummary::Kind::text : DataSummary::Kind::table;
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

Experiment with_presets_settings(const Experiment& experiment, const DataSummary& data) {
  // Layers that start with ramps get the preset's defaults by themselves.
  if (data.pretrained.is_null() && preset_for(experiment.model, data).name == "additive")
    return experiment;
  // The layers show the kind of input and the number of classes. All else is made up.
  const DataSummary typical{.kind = data.kind,
                            .input = data.input,
                            .classes = data.classes,
                            .train_records = 10'000,
                            .pretrained = data.pretrained};
  const Experiment kept = with_size_independent_defaults(experiment, data);
  Experiment filled = with_defaults(kept, data.protection == Protection::none ? data : typical);
  filled.training.batch_size = kept.training.batch_size;
  filled.privacy.delta = kept.privacy.delta;
  return filled;
}

Json model_layers(const Experiment& experiment, const DataSummary& data) {
  const ModelSpec& model = experiment.model;
  if (!data.pretrained.is_null())
    return pretrained::layers(with_pretrained_defaults(model, data), data);
  if (!model.file.empty()) return Json::array({{{"type", "graph"}}});
  if (!model.layers.is_null()) return model.layers;
  return preset_for(model, data).layers(data);
}

bool may_use_ramps(const ModelSpec& model) {
  if (!model.layers.is_null())
    return !model.layers.empty() && model.layers[0].contains("type") &&
           model.layers[0]["type"] == "ramps";
  return model.pretrained.empty() && model.file.empty() &&
         (model.preset.empty() || model.preset == "additive");
}

bool is_additive(const Json& layers) {
  return layers.size() == 2 && layers[0].at("type") == "ramps" &&
         layers[1].at("type") == "linear" && layers[1].value("bias", Json(true)) == true;
}

std::int64_t padding_token(const RunPlan& plan, const DataSummary& data) {
  if (const auto& given = plan.experiment.data.padding) return *given;
  if (!data.imported.is_null()) return data.imported.value("padding", -1);
  const Json& first = plan.layers.at(0);
  if (first.at("type") != "embedding" || first.value("padding_idx", Json()).is_null()) return -1;
  const std::int64_t index = first["padding_idx"];
  return index < 0 ? index + first.at("num_embeddings").get<std::int64_t>() : index;
}

std::vector<double> class_weights(const Experiment& experiment, const DataSummary& data) {
  const TrainingSpec& training = experiment.training;
  if (!training.balance_classes && training.class_weights.empty()) return {};
  const char* key =
      training.balance_classes ? "training.balance_classes" : "training.class_weights";
  if (data.is_regression()) refuse_key(key, "{} needs classes, but the label is a quantity", key);
  if (data.task() != "classification")
    refuse_key(key, "{} needs one class for each record, but data.task is {}", key, data.task());
  if (!training.balance_classes) {
    if (training.class_weights.size() == data.classes.size()) return training.class_weights;
    refuse_key(key, "{} has {}, but there are {} classes", key,
               counted(std::ssize(training.class_weights), "number"), data.classes.size());
  }
  if (data.class_shares.empty()) {
    refuse_key(key,
               "{} needs the classes' shares, which are not known for this data; give "
               "training.class_weights",
               key);
  }
  // Clipping would undo a large weight, so the common classes are made lighter instead.
  const double least = std::max(std::ranges::min(data.class_shares), 0.002);
  const double heaviest =
      std::clamp(1 / (least * static_cast<double>(data.classes.size())), 1.0, 2.0);
  std::vector<double> weights;
  weights.reserve(data.class_shares.size());
  for (const double share : data.class_shares)
    weights.push_back(round_up(heaviest * least / std::max(share, least), 3));
  return weights;
}

}  // namespace noisefloor
