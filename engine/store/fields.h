#pragma once

#include <boost/describe.hpp>
#include <boost/preprocessor.hpp>

#include "engine/spec/progress.h"

namespace noisefloor {

BOOST_DESCRIBE_ENUM(DataSummary::Kind, image, table, array, tokens, text)
BOOST_DESCRIBE_ENUM(Protection, none, training, all)
BOOST_DESCRIBE_ENUM(SweepProgress::State, running, finished, stopped)

}  // namespace noisefloor

// Values as JSON, for the workspace and for other processes.
//
// Each `fields` overload lists a type's stored members, for writing and for reading. A member's
// name is its key in the workspace's format, so one that is renamed must be visited under its old
// key, and a new one needs a migration. A `figure` is left out if it is NaN, and an `optional` if
// it has its default value; any other missing key is an error.
namespace noisefloor::fields_json {

#define NOISEFLOOR_VISIT_ONE(unused, how, name) visit.how(BOOST_PP_STRINGIZE(name), value.name);
#define NOISEFLOOR_VISIT(how, ...) \
  BOOST_PP_SEQ_FOR_EACH(NOISEFLOOR_VISIT_ONE, how, BOOST_PP_VARIADIC_TO_SEQ(__VA_ARGS__))

template <typename T, typename Wanted>
concept Of = std::is_same_v<std::remove_const_t<T>, Wanted>;

void fields(Of<RunEntry> auto& value, auto& visit) {
  NOISEFLOOR_VISIT(member, mode, data, fingerprint, model, noise_multiplier, max_grad_norm,
                   learning_rate, batch_size, planned_steps, delta, steps, epsilon, steered,
                   seconds, is_certified, has_narrow_guarantee, replays);
  NOISEFLOOR_VISIT(figure, accuracy, rmse, perplexity, rare_outcome_auc);
  NOISEFLOOR_VISIT(optional, parent, shared_steps, passed_budget_at);
}

void fields(Of<StepReport> auto& value, auto& visit) {
  NOISEFLOOR_VISIT(member, step, seconds, noise_multiplier, max_grad_norm, learning_rate, steered,
                   drawn, dropped, layer_norms);
  NOISEFLOOR_VISIT(figure, loss, norm_low, norm_median, norm_high, share_clipped, signal, noise,
                   turn, change.noise_multiplier, change.max_grad_norm, change.learning_rate);
}

void fields(Of<RiskHistogram> auto& value, auto& visit) {
  NOISEFLOOR_VISIT(member, edges, means, negatives, positives, noise);
}

void fields(Of<PredictionGrid> auto& value, auto& visit) {
  NOISEFLOOR_VISIT(member, least, most, counts);
}

void fields(Of<Correction> auto& value, auto& visit) { NOISEFLOOR_VISIT(member, slope, shift); }

void fields(Of<Evaluation> auto& value, auto& visit) {
  NOISEFLOOR_VISIT(member, step, class_accuracy, group_accuracy, confusion);
  NOISEFLOOR_VISIT(figure, loss, accuracy, auc, rmse, perplexity, guess_accuracy, guess_loss,
                   guess_rmse, units, threshold);
  NOISEFLOOR_VISIT(optional, group_auc, group_rmse, risks, grid);
}

void fields(Of<Score> auto& value, auto& visit) {
  NOISEFLOOR_VISIT(member, margin);
  NOISEFLOOR_VISIT(figure, value);
}

void fields(Of<Scores> auto& value, auto& visit) {
  NOISEFLOOR_VISIT(member, accuracy, loss, auc, rmse, class_accuracy, group_accuracy, confusion);
  NOISEFLOOR_VISIT(optional, guess_accuracy, guess_loss, guess_rmse, group_auc, group_rmse, risks,
                   grid, correction, perplexity);
  NOISEFLOOR_VISIT(figure, units, threshold);
}

void fields(Of<TrainerState> auto& value, auto& visit) {
  NOISEFLOOR_VISIT(member, history, updates, noise_multiplier, max_grad_norm, learning_rate,
                   chunk_size);
}

void fields(Of<ComputeConfig> auto& value, auto& visit) {
  NOISEFLOOR_VISIT(member, device, threads, chunk_size, pads_chunks, is_repeatable, memory_limit,
                   workers);
  visit.member("lanes", value.shards);
}

void fields(Of<Overhead> auto& value, auto& visit) {
  NOISEFLOOR_VISIT(member, count_epsilon, preparation_sigma, threshold_delta, reserved_delta,
                   has_noisy_scores);
}

void fields(Of<DataSummary> auto& value, auto& visit) {
  NOISEFLOOR_VISIT(member, name, credit, kind, input.shape, input.is_tokens, input.vocabulary,
                   input.is_pretrained, classes, outputs, vocabulary, target_scale, protection,
                   unit, train_records, test_records, encoding, groups, identity.fingerprint,
                   identity.sequence, pretrained, expects_text, overhead);
  NOISEFLOOR_VISIT(figure, default_delta);
  NOISEFLOOR_VISIT(optional, class_shares, imported);
}

void fields(Of<Certificate> auto& value, auto& visit) {
  NOISEFLOOR_VISIT(member, history, epsilon, orders, scores_sigma, inherited_epsilon,
                   inherited_delta);
}

void fields(Of<RunPlan> auto& value, auto& visit) {
  NOISEFLOOR_VISIT(member, layers, records, exact_records, sample_rate, steps, noise_multiplier,
                   notices);
}

void fields(Of<Activity> auto& value, auto& visit) { NOISEFLOOR_VISIT(member, text, fraction); }

void fields(Of<SweepProgress> auto& value, auto& visit) {
  NOISEFLOOR_VISIT(member, id, state, trial, trials, point, problem);
  NOISEFLOOR_VISIT(figure, fraction, seconds_left);
}

void fields(Of<RunOptions> auto& value, auto& visit) {
  NOISEFLOOR_VISIT(member, device, threads, memory_limit, workspace, checkpoint_seconds,
                   is_for_export, replays, keeps_snapshots, pauses_at_budget);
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
  void member(const char* key, const auto& value) { json[key] = written(value); }
  void figure(const char* key, double value) {
    if (!std::isnan(value)) json[key] = written(value);
  }
  template <typename T>
  void optional(const char* key, const T& value) {
    if (Json own = written(value); own != written(T())) json[key] = std::move(own);
  }

  Json json = Json::object();
};

struct Reader {
  void member(const char* key, auto& value) const {
    if (!json.contains(key))
      throw std::runtime_error(
          fmt::format("the workspace is damaged: a stored \"{}\" is missing", key));
    read(json[key], value);
  }
  void figure(const char* key, double& value) const { read(json.value(key, Json()), value); }
  void optional(const char* key, auto& value) const {
    if (json.contains(key)) read(json[key], value);
  }

  const Json& json;
};

template <typename T>
Json written(const T& value) {
  if constexpr (std::is_same_v<T, History>) {
    return format_history(value);
  } else if constexpr (std::is_floating_point_v<T>) {
    // JSON has no NaN or infinity.
    return std::isnan(value) ? Json() : std::isinf(value) ? Json("inf") : Json(value);
  } else if constexpr (std::is_enum_v<T>) {
    return boost::describe::enum_to_string(value, "");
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
    if (!boost::describe::enum_from_string(json.get<std::string>().c_str(), value))
      throw std::runtime_error(fmt::format("the workspace is damaged: it has {}", json.dump()));
  } else if constexpr (is_list<T>) {
    for (const Json& item : json) read(item, value.emplace_back());
  } else if constexpr (const Reader reader{json}; requires { fields(value, reader); }) {
    fields(value, reader);
  } else {
    value = json.get<T>();
  }
}

}  // namespace noisefloor::fields_json
