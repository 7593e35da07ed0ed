#include "engine/store/run_records.h"

#include "engine/spec/bins.h"
#include "engine/spec/experiment_file.h"
#include "engine/store/fields.h"
#include "engine/training/planning.h"
#include "engine/zoo/defaults.h"

namespace noisefloor {

using fields_json::read;
using fields_json::written;

Experiment as_steered(const StoredRun& run) {
  Experiment experiment = with_size_independent_defaults(run.plan.given, run.data);
  experiment.model.pretrained = as_pinned(run).model.pretrained;
  std::vector<Change> changes = read_changes(experiment.training.changes);
  for (const StepReport& report : run.steps) {
    if (!report.steered) continue;
    changes.push_back(report.change);
    changes.back().step = report.step;
    // A σ that was calibrated to a noisy count must be calibrated again.
    if (run.data.protection == Protection::none)
      experiment.privacy.noise_multiplier = run.plan.noise_multiplier;
  }
  std::ranges::stable_sort(changes, {}, &Change::step);
  experiment.training.changes = changes_to_json(changes);
  return experiment;
}

Experiment as_pinned(const StoredRun& run) {
  Experiment experiment = run.plan.experiment;
  if (!run.data.pretrained.is_null())
    experiment.model.pretrained = run.data.pretrained.at("source");
  return experiment;
}

RunResult result_of(const StoredRun& run) {
  const RunEntry& entry = run.entry;
  const auto& checkpoint = run.checkpoint;
  using enum RunResult::Status;
  return {.id = entry.id,
          .folder = run.folder,
          .status = entry.status == "finished"         ? finished
                    : entry.status == "budget_reached" ? budget_reached
                    : entry.status == "failed"         ? failed
                                                       : stopped,
          .plan = run.plan,
          .compute = run.compute,
          .history = run.charged,
          .lost_steps = checkpoint ? total_steps(checkpoint->history) - checkpoint->updates : 0,
          .epsilon = entry.epsilon,
          .steered = entry.steered,
          .is_certified = entry.is_certified,
          .evaluation = run.evaluation,
          .threshold = run.threshold,
          .scores = run.scores,
          .seconds = entry.seconds};
}

Json fixed_part(const StoredRun& run) {
  Json json{{"experiment", experiment_to_json(run.plan.experiment, {})},
            {"given", experiment_to_json(run.plan.given, {})},
            {"plan", written(run.plan)},
            {"starting_weights", run.starting_weights},
            {"data", written(run.data)},
            {"arrangement", written(run.compute)}};
  if (run.plan.certificate) json["certificate"] = written(*run.plan.certificate);
  return json;
}

Json moving_part(const StoredRun& run) {
  Json json{{"charged", format_history(run.charged)}, {"evaluation", written(run.evaluation)}};
  if (run.scores) json["scores"] = written(**run.scores);
  if (!std::isnan(run.threshold)) json["threshold"] = run.threshold;
  if (run.checkpoint) json["checkpoint"] = written(*run.checkpoint);
  return json;
}

void read_parts(const Json& fixed, const Json& moving, StoredRun& run) {
  RunPlan& plan = run.plan;
  plan.experiment = experiment_from_json(fixed.at("experiment"), {});
  read(fixed.at("plan"), plan);
  plan.given = experiment_from_json(fixed.at("given"), {});
  run.data = data_from_json(fixed.at("data"));
  run.starting_weights = fixed.at("starting_weights");
  read(fixed.at("arrangement"), run.compute);
  if (fixed.contains("certificate")) read(fixed["certificate"], plan.certificate.emplace());
  complete_plan(plan, run.data);
  if (run.entry.passed_budget_at > 0) plan.budget.reset();

  read(moving.at("charged"), run.charged);
  read(moving.at("evaluation"), run.evaluation);
  read(moving.value("threshold", Json()), run.threshold);
  if (Scores scores; moving.contains("scores")) {
    read(moving["scores"], scores);
    run.scores = Released<Scores>::stored(std::move(scores));
  }
  if (moving.contains("checkpoint")) read(moving["checkpoint"], run.checkpoint.emplace());
  if (run.checkpoint) run.compute.chunk_size = run.checkpoint->chunk_size;
}

Json data_to_json(const DataSummary& data) { return written(data); }

DataSummary data_from_json(const Json& json) {
  DataSummary data;
  read(json, data);
  data.input.ramps = ramps_in(data.encoding);
  data.input.bins = bin_shares_in(data.encoding);
  data.released = Released<Prepared>::stored(data.prepared());
  return data;
}

Json summary_to_json(const RunEntry& entry) { return written(entry); }
void read_summary(const Json& summary, RunEntry& entry) { read(summary, entry); }

Json metrics_to_json(const StepReport& report) { return {{"training", written(report)}}; }

Json metrics_to_json(const Evaluation& evaluation) {
  Evaluation brief{evaluation.step, evaluation.loss, evaluation.accuracy, evaluation.auc,
                   evaluation.rmse};
  brief.perplexity = evaluation.perplexity;
  brief.guess_accuracy = evaluation.guess_accuracy;
  return {{"held_out", written(brief)}};
}

Json metrics_to_json(const TrainerState& snapshot) { return {{"snapshot", written(snapshot)}}; }

void read_metrics(const Json& json, StoredRun& run) {
  if (json.contains("snapshot")) read(json["snapshot"], run.snapshots.emplace_back());
  if (json.contains("training")) read(json["training"], run.steps.emplace_back());
  if (json.contains("held_out")) read(json["held_out"], run.evaluations.emplace_back());
}

}  // namespace noisefloor
