#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>

#include "engine/workspace/stored_run.h"

// Values as JSON, for the workspace and for other processes.
//
// Each `fields` gives the stored name of each member of a type once, for writing and for reading.
// Those names are the workspace's format: they stay when a member is renamed, and a new one needs a
// migration. Reading refuses an object that lacks one, except for a figure, which may be absent.
namespace noisefloor::fields_json {

template <typename T, typename Wanted>
concept Of = std::is_same_v<std::remove_const_t<T>, Wanted>;

inline auto names_of(DataSummary::Kind /*type*/) {
  using enum DataSummary::Kind;
  return std::to_array<std::pair<DataSummary::Kind, const char*>>(
      {{image, "image"}, {table, "table"}, {array, "array"}, {tokens, "tokens"}, {text, "text"}});
}

inline auto names_of(Protection /*type*/) {
  using enum Protection;
  return std::to_array<std::pair<Protection, const char*>>(
      {{none, "none"}, {training, "training"}, {all, "all"}});
}

inline auto names_of(SweepProgress::State /*type*/) {
  using enum SweepProgress::State;
  return std::to_array<std::pair<SweepProgress::State, const char*>>(
      {{running, "running"}, {finished, "finished"}, {stopped, "stopped"}});
}

void fields(Of<RunEntry> auto& value, auto& visit) {
  visit("mode", value.mode);
  visit("data", value.data);
  visit("fingerprint", value.fingerprint);
  visit("model", value.model);
  visit("noise_multiplier", value.noise_multiplier);
  visit("max_grad_norm", value.max_grad_norm);
  visit("learning_rate", value.learning_rate);
  visit("batch_size", value.batch_size);
  visit("planned_steps", value.planned_steps);
  visit("delta", value.delta);
  visit("steps", value.steps);
  visit("epsilon", value.epsilon);
  visit("steered", value.steered);
  visit.figure("accuracy", value.accuracy);
  visit.figure("rmse", value.rmse);
  visit("seconds", value.seconds);
  visit("is_certified", value.is_certified);
  visit("has_narrow_guarantee", value.has_narrow_guarantee);
  visit("replays", value.replays);
}

void fields(Of<StepReport> auto& value, auto& visit) {
  visit("step", value.step);
  visit("seconds", value.seconds);
  visit("noise_multiplier", value.noise_multiplier);
  visit("max_grad_norm", value.max_grad_norm);
  visit("learning_rate", value.learning_rate);
  visit("steered", value.steered);
  visit("drawn", value.drawn);
  visit("dropped", value.dropped);
  visit.figure("loss", value.loss);
  visit.figure("norm_low", value.norm_low);
  visit.figure("norm_median", value.norm_median);
  visit.figure("norm_high", value.norm_high);
  visit.figure("share_clipped", value.share_clipped);
  visit.figure("signal", value.signal);
  visit.figure("noise", value.noise);
  visit.figure("turn", value.turn);
  visit("layer_norms", value.layer_norms);
  visit.figure("change.noise_multiplier", value.change.noise_multiplier);
  visit.figure("change.max_grad_norm", value.change.max_grad_norm);
  visit.figure("change.learning_rate", value.change.learning_rate);
}

void fields(Of<Evaluation> auto& value, auto& visit) {
  visit("step", value.step);
  visit.figure("loss", value.loss);
  visit.figure("accuracy", value.accuracy);
  visit.figure("auc", value.auc);
  visit.figure("rmse", value.rmse);
  visit("class_accuracy", value.class_accuracy);
  visit("group_accuracy", value.group_accuracy);
  visit("confusion", value.confusion);
}

void fields(Of<Score> auto& value, auto& visit) {
  visit.figure("value", value.value);
  visit("margin", value.margin);
}

void fields(Of<Scores> auto& value, auto& visit) {
  visit("accuracy", value.accuracy);
  visit("loss", value.loss);
  visit("auc", value.auc);
  visit("rmse", value.rmse);
  visit("class_accuracy", value.class_accuracy);
  visit("group_accuracy", value.group_accuracy);
  visit("confusion", value.confusion);
}

void fields(Of<TrainerState> auto& value, auto& visit) {
  visit("history", value.history);
  visit("updates", value.updates);
  visit("noise_multiplier", value.noise_multiplier);
  visit("max_grad_norm", value.max_grad_norm);
  visit("learning_rate", value.learning_rate);
  visit("chunk_size", value.chunk_size);
}

void fields(Of<Arrangement> auto& value, auto& visit) {
  visit("device", value.device);
  visit("threads", value.threads);
  visit("lanes", value.lanes);
  visit("chunk_size", value.chunk_size);
  visit("pads_chunks", value.pads_chunks);
  visit("is_repeatable", value.is_repeatable);
  visit("memory_limit", value.memory_limit);
  visit("workers", value.workers);
}

void fields(Of<Overhead> auto& value, auto& visit) {
  visit("count_epsilon", value.count_epsilon);
  visit("preparation_sigma", value.preparation_sigma);
  visit("threshold_delta", value.threshold_delta);
  visit("reserved_delta", value.reserved_delta);
  visit("has_noisy_scores", value.has_noisy_scores);
}

void fields(Of<DataSummary> auto& value, auto& visit) {
  visit("name", value.name);
  visit("credit", value.credit);
  visit("kind", value.kind);
  visit("input.shape", value.input.shape);
  visit("input.is_tokens", value.input.is_tokens);
  visit("input.vocabulary", value.input.vocabulary);
  visit("input.is_pretrained", value.input.is_pretrained);
  visit("classes", value.classes);
  visit("outputs", value.outputs);
  visit("vocabulary", value.vocabulary);
  visit("target_scale", value.target_scale);
  visit("protection", value.protection);
  visit("unit", value.unit);
  visit("train_records", value.train_records);
  visit("test_records", value.test_records);
  visit("encoding", value.encoding);
  visit("groups", value.groups);
  visit("identity.fingerprint", value.identity.fingerprint);
  visit("identity.sequence", value.identity.sequence);
  visit("pretrained", value.pretrained);
  visit("expects_text", value.expects_text);
  visit("overhead", value.overhead);
  visit.figure("default_delta", value.default_delta);
}

void fields(Of<Certificate> auto& value, auto& visit) {
  visit("history", value.history);
  visit("epsilon", value.epsilon);
  visit("orders", value.orders);
  visit("scores_sigma", value.scores_sigma);
  visit("inherited_epsilon", value.inherited_epsilon);
  visit("inherited_delta", value.inherited_delta);
}

void fields(Of<RunPlan> auto& value, auto& visit) {
  visit("layers", value.layers);
  visit("records", value.records);
  visit("exact_records", value.exact_records);
  visit("sample_rate", value.sample_rate);
  visit("steps", value.steps);
  visit("noise_multiplier", value.noise_multiplier);
  visit("notices", value.notices);
}

void fields(Of<Activity> auto& value, auto& visit) {
  visit("text", value.text);
  visit("fraction", value.fraction);
}

void fields(Of<SweepProgress> auto& value, auto& visit) {
  visit("id", value.id);
  visit("state", value.state);
  visit("trial", value.trial);
  visit("trials", value.trials);
  visit("point", value.point);
  visit.figure("fraction", value.fraction);
  visit.figure("seconds_left", value.seconds_left);
  visit("problem", value.problem);
}

void fields(Of<RunOptions> auto& value, auto& visit) {
  visit("device", value.device);
  visit("threads", value.threads);
  visit("memory_limit", value.memory_limit);
  visit("workspace", value.workspace);
  visit("checkpoint_seconds", value.checkpoint_seconds);
  visit("is_for_export", value.is_for_export);
  visit("replays", value.replays);
}

template <typename T>
constexpr bool is_list =
    std::is_same_v<T, std::vector<double>> || std::is_same_v<T, std::vector<float>> ||
    std::is_same_v<T, std::vector<Score>>;

template <typename T>
Json written(const T& value);

template <typename T>
void read(const Json& json, T& value);

struct Writer {
  void operator()(const char* key, const auto& value) { json[key] = written(value); }
  void figure(const char* key, double value) {
    if (!std::isnan(value)) json[key] = written(value);
  }

  Json json = Json::object();
};

struct Reader {
  void operator()(const char* key, auto& value) const {
    if (!json.contains(key))
      throw std::runtime_error(
          fmt::format("the workspace is damaged: a stored \"{}\" is missing", key));
    read(json[key], value);
  }
  void figure(const char* key, double& value) const { read(json.value(key, Json()), value); }

  const Json& json;
};

template <typename T>
Json written(const T& value) {
  if constexpr (std::is_same_v<T, History>) {
    return format_history(value);
  } else if constexpr (std::is_floating_point_v<T>) {
    // JSON has no word for these.
    return std::isnan(value) ? Json() : std::isinf(value) ? Json("inf") : Json(value);
  } else if constexpr (std::is_enum_v<T>) {
    const auto names = names_of(value);
    return std::ranges::find(names, value, &std::pair<T, const char*>::first)->second;
  } else if constexpr (is_list<T>) {
    Json list = Json::array();
    for (const auto& item : value) list.push_back(written(item));
    return list;
  } else if constexpr (Writer writer; requires { fields(value, writer); }) {
    fields(value, writer);
    return std::move(writer.json);
  } else {
    return value;
  }
}

template <typename T>
void read(const Json& json, T& value) {
  if constexpr (std::is_same_v<T, History>) {
    if (!json.get_ref<const std::string&>().empty()) value = parse_history(json.get<std::string>());
  } else if constexpr (std::is_floating_point_v<T>) {
    value = json.is_number() ? json.get<T>() : json.is_null() ? NAN : INFINITY;
  } else if constexpr (std::is_enum_v<T>) {
    const auto names = names_of(value);
    const auto found =
        std::ranges::find_if(names, [&](const auto& one) { return json == one.second; });
    if (found == names.end())
      throw std::runtime_error(fmt::format("the workspace is damaged: it has {}", json.dump()));
    value = found->first;
  } else if constexpr (is_list<T>) {
    for (const Json& item : json) read(item, value.emplace_back());
  } else if constexpr (const Reader reader{json}; requires { fields(value, reader); }) {
    fields(value, reader);
  } else {
    value = json.get<T>();
  }
}

}  // namespace noisefloor::fields_json
