#include "engine/workspace/stored_run.h"

#include "engine/training/experiment_file.h"

namespace noisefloor {
namespace {

// Each `fields` names the members of a type once, for writing and for reading.

struct Writer {
  template <typename T>
  void operator()(const char* key, const T& value) {
    if constexpr (std::is_same_v<T, History>) {
      json[key] = format_history(value);
    } else if constexpr (std::is_same_v<T, double>) {
      // JSON has no word for these. A figure that is absent is left out.
      if (!std::isnan(value)) json[key] = std::isinf(value) ? Json("inf") : Json(value);
    } else {
      json[key] = value;
    }
  }

  Json json = Json::object();
};

template <typename T>
void read_value(const Json& json, T& value) {
  if constexpr (std::is_same_v<T, History>) {
    if (!json.get_ref<const std::string&>().empty()) value = parse_history(json.get<std::string>());
  } else if constexpr (std::is_floating_point_v<T>) {
    value = json.is_number() ? json.get<T>() : json.is_null() ? NAN : INFINITY;
  } else if constexpr (std::is_same_v<T, std::vector<double>> ||
                       std::is_same_v<T, std::vector<float>>) {
    for (const Json& item : json) read_value(item, value.emplace_back());
  } else {
    value = json.get<T>();
  }
}

struct Reader {
  template <typename T>
  void operator()(const char* key, T& value) const {
    if (const auto found = json.find(key); found != json.end()) read_value(*found, value);
  }

  const Json& json;
};

template <typename T, typename Wanted>
concept Of = std::is_same_v<std::remove_const_t<T>, Wanted>;

#define FIELD(name) visit(#name, value.name)

void fields(Of<RunEntry> auto& value, auto& visit) {
  FIELD(mode), FIELD(data), FIELD(fingerprint), FIELD(model), FIELD(noise_multiplier),
      FIELD(max_grad_norm), FIELD(learning_rate);
  FIELD(batch_size), FIELD(planned_steps), FIELD(delta), FIELD(steps), FIELD(epsilon),
      FIELD(steered), FIELD(accuracy), FIELD(rmse), FIELD(seconds);
}

void fields(Of<StepReport> auto& value, auto& visit) {
  FIELD(step), FIELD(seconds), FIELD(noise_multiplier), FIELD(max_grad_norm), FIELD(learning_rate),
      FIELD(steered), FIELD(drawn), FIELD(dropped);
  FIELD(loss), FIELD(norm_low), FIELD(norm_median), FIELD(norm_high), FIELD(share_clipped),
      FIELD(signal), FIELD(noise), FIELD(turn), FIELD(layer_norms);
  FIELD(change.noise_multiplier), FIELD(change.max_grad_norm), FIELD(change.learning_rate);
}

void fields(Of<Evaluation> auto& value, auto& visit) {
  FIELD(step), FIELD(loss), FIELD(accuracy), FIELD(auc), FIELD(rmse), FIELD(class_accuracy),
      FIELD(group_accuracy), FIELD(confusion);
}

void fields(Of<TrainerState> auto& value, auto& visit) {
  FIELD(history), FIELD(updates), FIELD(noise_multiplier), FIELD(max_grad_norm),
      FIELD(learning_rate), FIELD(chunk_size);
}

void fields(Of<Arrangement> auto& value, auto& visit) {
  FIELD(device), FIELD(threads), FIELD(lanes), FIELD(chunk_size), FIELD(pads_chunks),
      FIELD(is_repeatable), FIELD(memory_limit);
}

void fields(Of<DataSummary> auto& value, auto& visit) {
  FIELD(name), FIELD(credit), FIELD(kind), FIELD(input.shape), FIELD(input.is_tokens),
      FIELD(input.vocabulary), FIELD(classes), FIELD(outputs), FIELD(vocabulary);
  FIELD(target_scale), FIELD(train_records), FIELD(test_records), FIELD(encoding), FIELD(groups),
      FIELD(identity.fingerprint), FIELD(identity.sequence);
  FIELD(input.is_pretrained), FIELD(pretrained);
}

void fields(Of<Certificate> auto& value, auto& visit) {
  FIELD(history), FIELD(epsilon), FIELD(orders);
}

void fields(Of<RunPlan> auto& value, auto& visit) {
  FIELD(layers), FIELD(records), FIELD(sample_rate), FIELD(steps), FIELD(noise_multiplier),
      FIELD(notices);
}

#undef FIELD

Json written(const auto& value) {
  Writer writer;
  fields(value, writer);
  return std::move(writer.json);
}

void read(const Json& json, auto& value) {
  const Reader reader{json};
  fields(value, reader);
}

}  // namespace

Experiment StoredRun::as_steered() const {
  Experiment experiment = plan.experiment;
  std::vector<Change> changes = read_changes(experiment.training.changes);
  for (const StepReport& report : steps) {
    if (!report.steered) continue;
    changes.push_back(report.change);
    changes.back().step = report.step;
    experiment.privacy.noise_multiplier = plan.noise_multiplier;
  }
  std::ranges::stable_sort(changes, {}, &Change::step);
  experiment.training.changes = changes_to_json(changes);
  return experiment;
}

DataSpec StoredRun::pinned_data() const {
  DataSpec spec = plan.experiment.data;
  if (!data.pretrained.is_null()) spec.pretrained = data.pretrained.at("source");
  return spec;
}

RunResult StoredRun::result() const {
  using enum RunResult::Status;
  return {.id = entry.id,
          .folder = folder,
          .status = entry.status == "finished"         ? finished
                    : entry.status == "budget_reached" ? budget_reached
                                                       : stopped,
          .plan = plan,
          .arrangement = arrangement,
          .history = charged,
          .lost_steps = checkpoint ? total_steps(checkpoint->history) - checkpoint->updates : 0,
          .epsilon = entry.epsilon,
          .steered = entry.steered,
          .evaluation = evaluation,
          .seconds = entry.seconds};
}

Json fixed_part(const StoredRun& run) {
  Json json{{"experiment", experiment_to_json(run.plan.experiment, {})},
            {"plan", written(run.plan)},
            {"starting_weights", run.starting_weights},
            {"data", written(run.data)},
            {"arrangement", written(run.arrangement)}};
  if (run.plan.certificate) json["certificate"] = written(*run.plan.certificate);
  return json;
}

Json moving_part(const StoredRun& run) {
  Json json{{"charged", format_history(run.charged)}, {"evaluation", written(run.evaluation)}};
  if (run.checkpoint) json["checkpoint"] = written(*run.checkpoint);
  return json;
}

void read_parts(const Json& fixed, const Json& moving, StoredRun& run) {
  RunPlan& plan = run.plan;
  plan.experiment = experiment_from_json(fixed.at("experiment"), {});
  read(fixed.at("plan"), plan);
  read(fixed.at("data"), run.data);
  run.starting_weights = fixed.at("starting_weights");
  read(fixed.at("arrangement"), run.arrangement);
  if (fixed.contains("certificate")) read(fixed["certificate"], plan.certificate.emplace());
  complete_plan(plan, run.data);

  read_value(moving.at("charged"), run.charged);
  read(moving.at("evaluation"), run.evaluation);
  if (moving.contains("checkpoint")) read(moving["checkpoint"], run.checkpoint.emplace());
  if (run.checkpoint) run.arrangement.chunk_size = run.checkpoint->chunk_size;
}

Json summary_to_json(const RunEntry& entry) { return written(entry); }
void read_summary(const Json& summary, RunEntry& entry) { read(summary, entry); }

Json metrics_to_json(const StepReport& report) { return {{"training", written(report)}}; }

Json metrics_to_json(const Evaluation& evaluation) {
  return {{"held_out", written(Evaluation{evaluation.step, evaluation.loss, evaluation.accuracy,
                                          evaluation.auc, evaluation.rmse})}};
}

void read_metrics(const Json& json, StoredRun& run) {
  if (json.contains("training")) read(json["training"], run.steps.emplace_back());
  if (json.contains("held_out")) read(json["held_out"], run.evaluations.emplace_back());
}

}  // namespace noisefloor
