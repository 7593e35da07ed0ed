#include "engine/export/publish.h"

#include "engine/base/file_lock.h"
#include "engine/base/text.h"
#include "engine/export/model_card.h"
#include "engine/export/synthetic_table.h"
#include "engine/nn/safetensors.h"
#include "engine/spec/headline.h"
#include "engine/spec/schema.h"
#include "engine/store/ledger.h"
#include "engine/zoo/defaults.h"

namespace noisefloor {
namespace {

Guarantee guarantee_of(const StoredRun& run) {
  const RunPlan& plan = run.plan;
  const Certificate certificate = plan.certificate.value_or(Certificate{run.charged});
  return {.is_certified = run.entry.is_certified,
          .is_public = run.data.protection == Protection::none,
          .is_narrow = run.entry.has_narrow_guarantee,
          .is_seeded = plan.experiment.training.seed.has_value(),
          .is_steered = run.entry.steered,
          .epsilon = run.entry.epsilon,
          .delta = plan.stated_delta(),
          .privacy = plan.experiment.privacy,
          .noise_multiplier = plan.noise_multiplier,
          .sample_rate = plan.sample_rate,
          .steps = certificate.history,
          .overhead = plan.overhead,
          .scores_sigma = certificate.scores_sigma,
          .inherited_epsilon = certificate.inherited_epsilon,
          .has_stand_in = !plan.experiment.data.tuned_on.empty(),
          .renyi_order = certificate.orders.empty() ? 0 : certificate.orders[0],
          .taken_steps = total_steps(run.charged),
          .lost_steps = result_of(run).lost_steps,
          .changes = read_changes(as_steered(run).training.changes)};
}

std::vector<std::string> declared_in(const Json& schema) {
  std::vector<std::string> declared;
  for (const Column& column : schema_from_json(schema)) {
    if (!column.spellings.empty()) {
      declared.push_back(
          fmt::format("the {} values of {}", column.spellings.size(), in_quotes(column.name)));
    } else if (column.min || column.max || column.mean || column.scale) {
      declared.push_back("the range of " + in_quotes(column.name));
    }
  }
  return declared;
}

}  // namespace

void check_has_model(const StoredRun& run) {
  if (run.entry.status == "failed") refuse("run {} failed, and has no model", run.entry.id);
  if (run.entry.has_ended()) return;
  refuse("run {} is {}, and has no model yet; {}", run.entry.id, run.entry.status,
         run.entry.can_resume() ? "resume it first" : "wait for it, or stop it");
}

Publication publish(const StoredRun& run) {
  Publication made{.data = run.data.released.value(),
                   .scores = run.scores,
                   .guarantee = guarantee_of(run),
                   .title = run.entry.name.empty() ? run.entry.id : run.entry.name,
                   .data_name = run.data.name,
                   .credit = run.data.credit,
                   .created = run.entry.created,
                   .declared = declared_in(run.plan.experiment.data.schema),
                   .model_name = run.entry.model,
                   .model = run.plan.experiment.model,
                   .layers = run.plan.layers,
                   .threshold = run.threshold,
                   .trainable = run.plan.model.trainable,
                   .base = run.data.pretrained,
                   .weights = run.folder / weights_file};
  for (const char* key : {"inputs", "batch_norm", "task", "group_norms"}) {
    if (run.data.imported.contains(key)) made.imported[key] = run.data.imported[key];
  }
  if (run.data.predicts_tokens()) made.padding = padding_token(run.plan, run.data);
  if (made.base.is_object()) made.base.erase("mean_length");
  if (run.data.synthesizes()) {
    made.rows = std::min(made.data->records, max_synthetic_cells / run.data.input.shape.at(0));
    return made;
  }
  // The held-out records are public, or else the run has no noise and claims nothing.
  if (!run.plan.overhead.has_noisy_scores)
    made.scores = Released<Scores>::unprotected(as_scores(run.evaluation));
  if (made.scores) {
    made.scores = made.scores->post_processed([&](const Scores& scores) {
      return at_threshold(scores, run.threshold, made.data->positive_class);
    });
  }
  if (run.data.classes.size() > 2)
    made.class_weights = class_weights(run.plan.experiment, run.data);
  return made;
}

Publication publish(const Workspace& workspace, const StoredRun& run, bool as_it_is) {
  check_has_model(run);
  Publication made = publish(run);
  if (as_it_is) made.guarantee.is_certified = false;
  const Ledger ledger = Ledgers(workspace).of_run(run.entry.id);
  made.ledger = {ledger.spent(), ledger.spent_delta(), ledger.charged_runs(), ledger.caveats(),
                 std::ranges::find(ledger.charges, run.entry.id, &Ledger::Charge::run) -
                     ledger.charges.begin()};
  made.ledger.covers_tuning = made.guarantee.is_certified && made.ledger.earlier_runs == 1 &&
                              ledger.charges[0].run == run.plan.experiment.data.tuned_on &&
                              ledger.charges[0].mode == "release";
  return made;
}

std::string reason_to_train_again(const StoredRun& run) {
  check_has_model(run);
  const RunEntry& entry = run.entry;
  if (entry.is_certified || exports_as_it_is(run)) return {};
  if (run.plan.certificate && !entry.has_narrow_guarantee) {
    refuse(
        "run {0} was stopped after it had shown exact figures, so it is exported only once it "
        "has reached its end; `noisefloor-cli resume {0}` goes on with it",
        entry.id);
  }
  if (!run.plan.experiment.data.stand_in.empty())
    return "This run read the stand-in, so Export trains its settings on the real data, as a "
           "Release run.";
  const char* cause =
      entry.has_narrow_guarantee
          ? "The ε of this run is from an earlier version, and covers only its training rows"
      : run.plan.experiment.training.seed
          ? "Whoever knows this run's seed can remove its noise"
          : "This run showed exact figures as it trained, and that rules out a guarantee";
  const bool has_own_threshold =
      !std::isnan(run.threshold) && run.threshold != run.evaluation.threshold;
  return fmt::format("{}, so Export trains its settings once more, as a Release run.{}", cause,
                     has_own_threshold
                         ? " Your threshold was chosen from exact scores, so it is not carried "
                           "over; choose it again for that run, and export again at no cost."
                         : "");
}

std::optional<StoredRun> trained_again(const Workspace& workspace, const StoredRun& run) {
  for (const RunEntry& other : workspace.runs()) {
    if (other.replays != run.entry.id || !other.is_certified || other.can_resume()) continue;
    StoredRun found = workspace.run(other.id);
    // The run may have been resumed and steered since.
    if (found.plan.given == as_release(as_steered(run))) return found;
  }
  return {};
}

Scores exact_scores(const StoredRun& run) {
  return at_threshold(as_scores(run.evaluation), run.threshold, run.data.positive_class());
}

void set_threshold(const Workspace& workspace, const std::string& id, double threshold) {
  if (!(threshold > 0 && threshold < 1))
    refuse("the threshold is a probability between 0 and 1, but is {}", format_number(threshold));
  const FileLock lock(workspace.lock_file(id), false);
  if (!lock.owns_lock()) refuse("run {} is going; wait for it, or stop it", id);
  StoredRun run = workspace.run(id);
  check_has_model(run);
  if (run.data.classes.size() != 2) refuse("run {} has no threshold, which needs two classes", id);
  run.threshold = threshold;
  write_file(run.folder / model_card_file, json_text(run_folder_card(run)));
  workspace.database().query("UPDATE runs SET moving = ? WHERE id = ?", {moving_part(run), id});
}

void note_merged_weights(const Workspace& workspace, const StoredRun& run, const fs::path& out) {
  if (run.data.pretrained.is_null()) return;
  const std::string hashes = part_hashes(read_safetensors(out / weights_file));
  workspace.database().transaction([&] {
    Ledgers(workspace).note_weights(hashes, run.data, run.starting_weights,
                                    run.entry.is_certified ? run.entry.id : "");
  });
}

Json run_folder_card(const StoredRun& run) {
  Json card = model_card(publish(run));
  card.erase("scores");
  return card;
}

Json result_to_json(const StoredRun& run, const Publication* exported) {
  const Publication own = publish(run);
  const Publication& shown = exported != nullptr ? *exported : own;
  Json json{{"id", run.entry.id},
            {"status", run.entry.status},
            {"steps", shown.guarantee.taken_steps},
            {"lost_steps", shown.guarantee.lost_steps},
            {"planned_steps", run.plan.steps},
            {"parameters", run.plan.model.parameters},
            {"trainable_parameters", run.plan.model.trainable}};
  json.update(guarantee_to_json(shown));
  const bool is_exact = exported == nullptr && !run.plan.is_release();
  if (exported == nullptr && std::isfinite(run.entry.epsilon)) json["epsilon"] = run.entry.epsilon;
  if (is_exact) json["records"] = run.plan.exact_records;
  if (!run.data.synthesizes())
    json.update(scores_to_json(*shown.data, is_exact       ? exact_scores(run)
                                            : shown.scores ? **shown.scores
                                                           : Scores()));
  json.update({{"device", run.compute.device},
               {"workers", run.compute.workers},
               {"threads", run.compute.threads},
               {"chunk_size", run.compute.chunk_size},
               {"train_seconds", run.entry.seconds}});
  return json;
}

}  // namespace noisefloor
