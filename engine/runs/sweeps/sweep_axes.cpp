#include "engine/runs/sweeps/sweep_axes.h"

#include <map>
#include <set>
#include <sstream>

#include "engine/base/text.h"
#include "engine/zoo/presets/presets.h"

namespace noisefloor {
namespace {

using Kind = Setting::Kind;

const ExperimentSetting& axis_setting(const std::string& key) {
  std::vector<std::string> keys;
  for (const ExperimentSetting& setting : experiment_settings()) {
    if (can_vary(setting) && setting.key == key) return setting;
    if (can_vary(setting)) keys.push_back(setting.key);
  }
  if (std::ranges::count(experiment_settings(), key, &Setting::key) > 0) {
    refuse_key(
        key,
        "a sweep cannot vary {}; it varies numbers and choices that leave the records, their "
        "labels and the kind of run as they are",
        key);
  }
  refuse("there is no setting {}; the nearest is \"{}\"", in_quotes(key), nearest(key, keys));
}

bool suits(const std::string& preset, const DataSummary& data) try {
  find_preset(preset).layers(data);
  return find_preset(preset).successor.empty();
} catch (const InputError&) {
  return false;
}

std::vector<double> numbers_around(const ExperimentSetting& setting, double value) {
  if (setting.key == "training.seed") return {1, 2, 3};
  if (setting.kind == Kind::number && setting.most <= 1 && setting.least == 0)
    return {1 - (1 - value) * 3, value, 1 - (1 - value) / 3};
  if (value == 0 && setting.kind == Kind::integer) return {0, 2, 4};
  if (value == 0) return {0, 0.001, 0.01};
  // A setting that spans many orders of magnitude takes larger steps.
  const bool is_wide = setting.key.ends_with("rate") || setting.key.ends_with("max_grad_norm");
  const double factor = setting.key == "privacy.delta" ? 10 : is_wide ? 3 : 2;
  return {value / factor, value, value * factor};
}

}  // namespace

bool can_vary(const ExperimentSetting& setting) {
  static const std::set<std::string> readings{"data.text", "data.hash_buckets", "data.max_length",
                                              "data.image_size", "data.colour"};
  static const std::set<std::string> fixed{"privacy.enabled", "privacy.mode", "privacy.steerable",
                                           "privacy.delta_share"};
  if (setting.key.starts_with("data.")) return readings.contains(setting.key);
  const Kind kind = setting.kind;
  return !fixed.contains(setting.key) && (kind == Kind::number || kind == Kind::integer ||
                                          kind == Kind::flag || kind == Kind::choice);
}

SweepAxis parse_axis(const std::string& key, const std::string& values) {
  const ExperimentSetting& setting = axis_setting(key);
  std::string words = lower_case(values);
  std::ranges::replace_if(words, [](char c) { return c == ',' || c == ';'; }, ' ');
  std::istringstream stream(words);
  SweepAxis axis{key};
  for (std::string word; stream >> word;) {
    const auto number = parse_number(word);
    const bool is_flag = word == "true" || word == "false";
    axis.values.push_back(checked(setting, number    ? Json(*number)
                                           : is_flag ? Json(word == "true")
                                                     : Json(word)));
  }
  return axis;
}

SweepAxis axis_around(const std::string& key, const Experiment& complete, const DataSummary& data) {
  const ExperimentSetting& setting = axis_setting(key);
  if (setting.kind == Kind::flag) return {key, {false, true}};
  SweepAxis axis{key};
  for (const std::string& choice : setting.choices) {
    if (key != "model.preset" || suits(choice, data)) axis.values.emplace_back(choice);
  }
  const Json own = setting.get(complete);
  if (setting.kind == Kind::choice || (own.is_null() && key != "training.seed")) return axis;
  const double most =
      key == "training.batch_size"
          ? static_cast<double>(std::bit_floor(static_cast<std::uint64_t>(data.train_records)))
          : setting.most;
  for (const double near : numbers_around(setting, own.is_null() ? 0 : own.get<double>())) {
    const double tidy = setting.kind == Kind::integer ? std::round(near) : rounded_setting(near);
    const Json value = checked(setting, std::clamp(tidy, setting.least, most));
    if (std::ranges::count(axis.values, value) == 0) axis.values.push_back(value);
  }
  return axis;
}

std::string value_text(const Json& value) {
  if (value.is_number()) return format_number(value, 7);
  return value.is_string() ? value.get<std::string>() : value.dump();
}

std::string short_name(const std::string& key) {
  static const std::map<std::string, std::string> names{{"privacy.target_epsilon", "ε"},
                                                        {"privacy.noise_multiplier", "σ"},
                                                        {"privacy.max_grad_norm", "C"},
                                                        {"optimizer.learning_rate", "rate"},
                                                        {"training.batch_size", "batch"}};
  if (names.contains(key)) return names.at(key);
  std::string label = experiment_setting(key).label;
  // A name such as "C's rate" keeps its capital.
  if (label.size() > 1 && label[1] >= 'a' && label[1] <= 'z')
    label.replace(0, 1, lower_case(label.substr(0, 1)));
  return label;
}

double rounded_setting(double value) { return *parse_number(format_number(value, 3)); }

}  // namespace noisefloor
