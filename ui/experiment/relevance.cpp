#include "ui/experiment/relevance.h"

#include "engine/base/text.h"
#include "engine/spec/settings.h"

namespace noisefloor::ui {
namespace {

bool isRelevantToData(std::string_view key, const Experiment& experiment, const DataSummary* data) {
  const DataSpec& spec = experiment.data;
  if (const ExperimentSetting& setting = experiment_setting(key);
      setting.get(experiment) != setting.fallback)
    return true;
  const bool isOwn = spec.builtin.empty();
  const bool isTable = data == nullptr || data->has_schema();
  const bool isText = data != nullptr && data->kind == DataSummary::Kind::text;
  const bool isImage = data != nullptr && data->kind == DataSummary::Kind::image;
  const bool isArray = data != nullptr && data->encoding.contains("channels");
  const std::string name = lower_case(spec.train.filename().string());
  const auto isNamed = [&](std::initializer_list<const char*> endings) {
    return std::ranges::any_of(
        endings, [&](const char* ending) { return name.find(ending) != std::string::npos; });
  };
  const bool isWorkbook = isNamed({".xls", ".ods"});
  const bool isTyped = isNamed({".parquet", ".arrow", ".feather", ".sav", ".zsav", ".dta",
                                ".sas7bdat", ".xpt", ".sqlite", ".db"});
  const bool hasDates =
      data != nullptr && std::ranges::count(data->columns, "date", &ColumnSummary::kind) > 0;
  if (key == "data.person" || key == "data.test" || key == "data.public") return isOwn;
  if (key == "data.task") return !isImage || isArray;
  if (key == "data.padding") return data != nullptr && data->predicts_tokens();
  if (key == "data.group") return isTable;
  if (key == "data.labels") return isOwn && isImage && !isArray;
  if (key == "data.sheet") return isWorkbook || isNamed({".sqlite", ".db", ".zip"});
  if (key == "data.encoding") return isOwn && isTable && !isWorkbook && !isTyped;
  if (key == "data.header")
    return isOwn && isTable && !isTyped && !isNamed({".json"}) && spec.train.has_extension();
  if (key == "data.decimal") return isOwn && isTable && !isText && !isTyped;
  if (key == "data.date_order") return hasDates && !isTyped;
  if (key == "data.text") return isText && experiment.model.pretrained.empty();
  if (key == "data.max_length") return isText;
  if (key == "data.hash_buckets") return isText && spec.text == "words";
  if (key == "data.image_size" || key == "data.colour") return isImage && !isArray;
  if (key == "data.integers")
    return isArray && data->input.is_tokens && !data->predicts_tokens() && data->imported.is_null();
  return key == "data.channels" && isOwn && isImage && isArray;
}

}  // namespace

bool isRelevant(std::string_view key, const Experiment& experiment, const DataSummary* data) {
  const auto isKind = [&](DataSummary::Kind kind) { return data != nullptr && data->kind == kind; };
  const PrivacySpec& privacy = experiment.privacy;
  const std::string optimizer = experiment.optimizer.name.value_or("sgd");
  if (key.starts_with("privacy.") && !privacy.enabled) return false;
  if (key.ends_with(".final_ratio") || key.ends_with(".stages")) {
    const Json type =
        experiment_setting(std::string(key.substr(0, key.rfind('.'))) + ".type").get(experiment);
    return key.ends_with(".stages") ? type == "step" : type != "constant";
  }
  if (key.starts_with("data.")) return isRelevantToData(key, experiment, data);
  const bool isPretrained = !experiment.model.pretrained.empty();
  if (key == "privacy.delta_share") return privacy.delta_share != 1;
  if (key.starts_with("model.") && experiment.data.synthesizes()) return false;
  if (key == "model.weights") return !isPretrained && experiment.model.file.empty();
  if (key == "model.batch_norm") return experiment.model.batch_norm != ModelSpec().batch_norm;
  if (key == "model.train") return isPretrained && data != nullptr;
  if (key == "model.head_share") return experiment.model.train.value_or("head") != "head";
  if (key == "model.head_rate")
    return experiment.model.train != "head" && experiment.model.head_share > 0;
  if (key.starts_with("model.lora_")) return experiment.model.train == "lora";
  if (key == "model.image_size") return experiment.model.image_size.has_value();
  if (key == "training.seed") return privacy.mode != "release";
  if (key == "privacy.accountant") return !privacy.steerable;
  if (key == "optimizer.momentum") return !optimizer.starts_with("adam");
  if (key == "optimizer.betas") return optimizer.starts_with("adam");
  if (key == "optimizer.alpha") return optimizer == "rmsprop";
  if (key == "optimizer.eps") return optimizer != "sgd";
  if (key == "privacy.layer_bounds") return privacy.clipping == "per_layer";
  if (key == "privacy.clip_schedule.type") return privacy.clipping != "adaptive";
  if (key == "privacy.target_quantile" || key == "privacy.clip_learning_rate" ||
      key == "privacy.count_noise") {
    return privacy.clipping == "adaptive";
  }
  const TrainingSpec& training = experiment.training;
  const bool hasClasses = data != nullptr && data->task() == "classification";
  if (key == "training.balance_classes")
    return training.balance_classes || (hasClasses && data->has_schema());
  if (key == "training.class_weights")
    return !training.class_weights.empty() || (hasClasses && !training.balance_classes);
  if (key == "training.flip") return isKind(DataSummary::Kind::image) || experiment.training.flip;
  if (key == "training.crop_padding")
    return isKind(DataSummary::Kind::image) || experiment.training.crop_padding > 0;
  return true;
}

bool isImportSetting(std::string_view key) {
  return key.starts_with("data.") && key != "data.builtin" && key != "data.train" &&
         key != "data.schema" && key != "data.stand_in" && key != "data.tuned_on";
}

}  // namespace noisefloor::ui
