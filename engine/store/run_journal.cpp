#include "engine/store/run_journal.h"

#include <ctime>

#include "engine/store/ledger.h"
#include "engine/store/snapshots.h"

namespace noisefloor {
namespace {

constexpr std::int64_t most_kept_steps = 2000;

void describe(StoredRun& run) {
  const RunPlan& plan = run.plan;
  const Experiment& experiment = plan.experiment;
  RunEntry& entry = run.entry;
  entry.status = "running";
  entry.mode = !experiment.privacy.enabled  ? "plain"
               : plan.noise_multiplier == 0 ? "clipping"
                                            : experiment.privacy.mode;
  entry.data = run.data.name;
  entry.fingerprint = run.data.identity.fingerprint;
  entry.model = model_name(experiment);
  if (entry.model.empty()) entry.model = fmt::format("{} layers", plan.layers.size());
  entry.noise_multiplier = plan.noise_multiplier;
  entry.max_grad_norm = experiment.privacy.enabled ? *experiment.privacy.max_grad_norm : INFINITY;
  entry.learning_rate = *experiment.optimizer.learning_rate;
  entry.batch_size = *experiment.training.batch_size;
  entry.planned_steps = plan.steps;
  entry.delta = plan.stated_delta();
  entry.epsilon = plan.epsilon({});
}

}  // namespace

RunJournal::RunJournal(const fs::path& workspace, StoredRun run)
    : workspace_(workspace), lock_(workspace_.lock_file(run.entry.id), true), run_(std::move(run)) {
  RunEntry& entry = run_.entry;
  entry.created = std::time(nullptr);
  run_.folder = workspace_.run_folder(entry.id);
  const Database& database = workspace_.database();
  database.transaction([&] {
    const Ledgers ledgers(workspace_);
    const std::int64_t ledger = ledgers.charge(run_);
    describe(run_);
    if (run_.plan.certificate)
      ledger_notice_ =
          fmt::format("Charged to ledger {}. {}", ledger, ledgers.get(ledger).describe());
    database.query(
        "INSERT INTO runs (id, created, status, sweep, trial, summary, moving) VALUES (?, ?, ?, ?, "
        "?, ?, ?)",
        {entry.id, entry.created, entry.status, entry.sweep, entry.trial, summary_to_json(entry),
         moving_part(run_)});
    database.query("INSERT INTO plans VALUES (?, ?)", {entry.id, fixed_part(run_)});
  });
}

RunJournal::RunJournal(const fs::path& workspace, const std::string& id)
    : workspace_(workspace), lock_(workspace_.lock_file(id), false), run_(workspace_.run(id)) {
  if (!lock_.owns_lock()) refuse("run {} is going already", id);
  // This journal now holds the lock, so an interrupted run reads as "running" here.
  if (run_.entry.has_ended() && !run_.entry.can_resume()) refuse("run {} is over", id);
}

fs::path RunJournal::checkpoint_file() const {
  return run_.folder /
         fmt::format("checkpoint-{}.safetensors", total_steps(run_.checkpoint->history));
}

void RunJournal::resume(const History& kept, const ComputeConfig& compute) {
  const std::int64_t last = run_.checkpoint ? total_steps(run_.checkpoint->history) : -1;
  std::erase_if(run_.steps, [&](const StepReport& report) { return report.step > last; });
  std::erase_if(run_.evaluations,
                [&](const Evaluation& evaluation) { return evaluation.step > last; });
  std::erase_if(run_.snapshots,
                [&](const TrainerState& state) { return total_steps(state.history) > last; });
  run_.entry.status = "running";
  run_.entry.is_certified = false;
  run_.charged = kept;
  run_.compute = compute;
  commit([&] {
    workspace_.database().query("UPDATE plans SET fixed = ? WHERE run = ?",
                                {fixed_part(run_), run_.entry.id});
    workspace_.database().query("DELETE FROM metrics WHERE run = ? AND step > ?",
                                {run_.entry.id, last});
  });
}

void RunJournal::note(const StepReport& report) {
  run_.entry.seconds = report.seconds;
  run_.entry.steered = run_.entry.steered || report.steered;
  const std::int64_t stride = (run_.plan.steps + most_kept_steps - 1) / most_kept_steps;
  if (report.steered || report.step % stride == 0)
    unwritten_.emplace_back(report.step, metrics_to_json(report));
}

void RunJournal::note(const Evaluation& evaluation) {
  run_.evaluation = evaluation;
  run_.entry.accuracy = evaluation.accuracy;
  run_.entry.rmse = evaluation.rmse;
  run_.entry.perplexity = evaluation.perplexity;
  run_.entry.rare_outcome_auc = evaluation.has_rare_outcome() ? evaluation.auc : NAN;
  if (run_.evaluations.empty() || evaluation.step > run_.evaluations.back().step)
    unwritten_.emplace_back(evaluation.step, metrics_to_json(evaluation));
}

void RunJournal::commit(const std::function<void()>& more) {
  RunEntry& entry = run_.entry;
  if (!entry.has_ended()) entry.epsilon = run_.plan.epsilon(run_.charged, Effort::preview);
  entry.steps = total_steps(run_.charged);
  const Database& database = workspace_.database();
  database.transaction([&] {
    database.query("UPDATE runs SET status = ?, summary = ?, moving = ? WHERE id = ?",
                   {entry.status, summary_to_json(entry), moving_part(run_), entry.id});
    for (const auto& [step, content] : unwritten_)
      database.query("INSERT INTO metrics VALUES (?, ?, ?)", {entry.id, step, content});
    if (more) more();
  });
  unwritten_.clear();
}

void RunJournal::charge(const History& history) {
  run_.charged = history;
  commit();
}

void RunJournal::remove_old_checkpoints(bool keeps_latest) const {
  std::error_code ignored;
  for (const fs::path& file :
       std::vector<fs::path>(fs::directory_iterator(run_.folder, ignored), {})) {
    const bool is_spare =
        file.filename().string().starts_with("checkpoint-") || file.extension() == ".part";
    if (is_spare && !(keeps_latest && file == checkpoint_file())) fs::remove(file, ignored);
  }
}

void RunJournal::save(const TrainerState& state, const Write& write_checkpoint) {
  run_.checkpoint = state;
  write_checkpoint(checkpoint_file());
  charge(state.history);
  remove_old_checkpoints(true);
}

void RunJournal::snapshot(const TrainerState& state, const Write& write_checkpoint) {
  const std::int64_t step = total_steps(state.history);
  if (!run_.snapshots.empty() && total_steps(run_.snapshots.back().history) == step) return;
  write_checkpoint(snapshot_file(workspace_, run_.entry.id, step));
  run_.snapshots.push_back(state);
  unwritten_.emplace_back(step, metrics_to_json(state));
}

void RunJournal::pass_budget(std::int64_t step) {
  if (run_.entry.passed_budget_at == 0) run_.entry.passed_budget_at = step;
  run_.plan.budget.reset();
}

void RunJournal::end(const RunResult& result, const TrainerState& state,
                     const Write& write_checkpoint,
                     const std::function<std::string(const fs::path&)>& write_weights,
                     const std::function<Json(const StoredRun&)>& card_of) {
  const bool is_stopped = result.status == RunResult::Status::stopped;
  run_.checkpoint = state;
  if (is_stopped) write_checkpoint(checkpoint_file());
  // The old card goes first, so that no failure leaves new weights under an old guarantee.
  std::error_code ignored;
  fs::remove(run_.folder / model_card_file, ignored);
  const std::string hash = write_weights(run_.folder / weights_file);
  if (!run_.data.pretrained.is_null())
    write_file(run_.folder / base_file, json_text(run_.data.pretrained));
  run_.charged = state.history;
  run_.scores = result.scores;
  // This replaces any threshold that was chosen from the exact scores of the unfinished run.
  run_.threshold = result.threshold;
  RunEntry& entry = run_.entry;
  entry.status = status_name(result.status);
  entry.epsilon = result.epsilon;
  entry.seconds = result.seconds;
  // A run that shows exact figures may have been stopped because of them.
  entry.is_certified = run_.plan.certificate && !entry.has_narrow_guarantee &&
                       (run_.plan.is_release() || !is_stopped);
  write_file(run_.folder / model_card_file, json_text(card_of(run_)));
  commit([&] {
    Ledgers(workspace_)
        .note_weights(hash, run_.data, run_.starting_weights, entry.is_certified ? entry.id : "");
  });
  remove_old_checkpoints(is_stopped);
  if (!run_.snapshots.empty()) remove_old_snapshots(workspace_);
}

void RunJournal::fail(const RunResult& result) {
  run_.charged = result.history;
  run_.entry.status = status_name(RunResult::Status::failed);
  run_.entry.epsilon = result.epsilon;
  commit();
  std::error_code ignored;
  fs::remove_all(run_.folder, ignored);
}

}  // namespace noisefloor
