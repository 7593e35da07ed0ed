#include "engine/zoo/defaults.h"

#include "engine/accounting/gdp.h"
#include "engine/base/text.h"
#include "engine/privacy/statistics/preparation.h"
#include "engine/spec/settings.h"
#include "engine/zoo/presets/presets.h"
#include "engine/zoo/pretrained/architectures.h"

namespace noisefloor {
namespace {

template <typename T>
void fill(std::optional<T>& setting, const std::type_identity_t<T>& value) {
  if (!setting) setting = value;
}

/// The budget in Gaussian DP, for the default rates. It is an estimate, which certifies nothing.
double expected_mu(const PrivacySpec& privacy, double sample_rate, double steps) {
  const auto mu_of = [](double epsilon) { return gaussian_mu(std::min(epsilon, 100.0), 1e-5); };
  if (privacy.target_epsilon) return mu_of(*privacy.target_epsilon);
  // Without noise, a rate that grew without limit would only overfit.
  const double sigma = *privacy.noise_multiplier;
  if (sigma == 0) return mu_of(10);
  return std::min(sample_rate * std::sqrt(steps * std::expm1(1 / (sigma * sigma))), mu_of(100));
}

/// Fills in what follows from the budget and the run's length, which have their defaults.
void fill_optimizer(Experiment& experiment, const Hyperparameters& tuning, std::int64_t records) {
  const TrainingSpec& training = experiment.training;
  const auto units = static_cast<double>(std::max<std::int64_t>(records, 1));
  const double sample_rate =
      std::clamp(static_cast<double>(*training.batch_size), 1.0, units) / units;
  const double steps = std::max(
      training.steps ? static_cast<double>(*training.steps) : *training.epochs / sample_rate, 1.0);
  const double mu = expected_mu(experiment.privacy, sample_rate, steps);
  const bool is_private = experiment.privacy.enabled;

  OptimizerSpec& optimizer = experiment.optimizer;
  fill(optimizer.name, tuning.optimizer);
  // A rate that was tuned for one optimizer ruins another.
  const bool is_tuned = optimizer.name == tuning.optimizer;
  const double untuned = optimizer.name != "sgd" ? 1e-3
                         : is_private            ? RateRule().scale
                                                 : Hyperparameters().plain_learning_rate;
  ModelSpec& model = experiment.model;
  if (tuning.head_share > 0) fill(model.head_share, tuning.head_share);
  const double head_share = model.train == "head" ? 0 : model.head_share.value_or(0);
  // Each stage of a run has its share of the steps, and so of μ².
  const auto rate_for = [&](const RateRule& rule, double share) {
    return is_tuned ? rule.at(units, mu * std::sqrt(share), steps * share) : untuned;
  };
  if (head_share > 0) fill(model.head_rate, rate_for(tuning.head_rate, head_share));
  fill(optimizer.learning_rate, is_tuned && !is_private
                                    ? tuning.plain_learning_rate
                                    : rate_for(tuning.rate, std::max(1 - head_share, 1e-3)));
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

/// The preset that `model` names, or else the usual one for this kind of data.
const Preset& preset_for(const ModelSpec& model, const DataSummary& data) {
  if (!model.preset.empty()) return find_preset(model.preset);
  if (data.input.is_tokens) return find_preset("lstm");
  if (data.kind == DataSummary::Kind::table) return find_preset("additive");
  return find_preset(data.kind == DataSummary::Kind::image ? "cnn" : "linear");
}

Hyperparameters tuning_for(const ModelSpec& model, const DataSummary& data) {
  if (data.synthesizes()) return synthesis_tuning(data);
  if (!data.pretrained.is_null()) return pretrained_tuning(*model.train, data);
  if (!model.layers.is_null() && may_use_ramps(model)) return additive_tuning(data);
  if (!model.layers.is_null() || !model.file.empty()) return own_model_tuning(data);
  return preset_for(model, data).tuning(data);
}

}  // namespace

Experiment with_defaults(Experiment experiment, const DataSummary& data) {
  ModelSpec& model = experiment.model;
  if (!data.pretrained.is_null()) model = with_pretrained_defaults(model, data);
  Hyperparameters tuning = tuning_for(model, data);
  if (data.protection == Protection::all && data.expects_text != data.input.is_tokens) {
    // q and the steps may depend on the noisy count, but not on the preparation's other answers.
    const DataSummary assumed{
        .kind = data.expects_text ? DataSummary::Kind::text : DataSummary::Kind::table,
        .input = {.is_tokens = data.expects_text},
        .train_records = data.train_records,
        .pretrained = data.pretrained};
    const Hyperparameters expected = tuning_for(model, assumed);
    tuning.batch_size = expected.batch_size;
    tuning.epochs = expected.epochs;
  }
  if (data.pretrained.is_null() && model.preset.empty() && model.layers.is_null() &&
      model.file.empty() && !data.synthesizes())
    model.preset = preset_for(model, data).name;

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
  fill_optimizer(experiment, tuning, data.train_records);
  return experiment;
}

Experiment with_size_independent_defaults(Experiment experiment, const DataSummary& data) {
  // A synthesizer's C follows the columns that the noise lets through.
  if (data.synthesizes()) return experiment;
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
  Experiment filled = kept;
  // The rate must suit the batch that the layers will have.
  if (!kept.training.batch_size) filled.training.batch_size = own_model_tuning(typical).batch_size;
  filled = with_defaults(filled, data.protection == Protection::none ? data : typical);
  filled.training.batch_size = kept.training.batch_size;
  filled.privacy.delta = kept.privacy.delta;
  return filled;
}

Json model_layers(const Experiment& experiment, const DataSummary& data) {
  const ModelSpec& model = experiment.model;
  if (data.synthesizes()) return Json::array({{{"type", "autoregressive"}}});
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
