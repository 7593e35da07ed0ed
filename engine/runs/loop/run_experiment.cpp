#include "engine/runs/loop/run_experiment.h"

#include "engine/runs/loop/run_loop.h"
#include "engine/runs/workers/data_parallel.h"
#include "engine/store/ledger.h"
#include "engine/training/compute_config.h"
#include "engine/training/planning.h"
#include "engine/training/selftest/selftest.h"

namespace noisefloor {
namespace {

int worker_count(const RunContext& context) { return context.group ? context.group->size : 1; }

[[noreturn]] void refuse_changed_data(const StoredRun& run) {
  const DataSpec& spec = run.plan.experiment.data;
  refuse(
      "{}{} has changed since run {} began, so the run cannot go on; bring the file back as it "
      "was, or start a new run",
      spec.builtin.empty() ? spec.train.string() : spec.builtin,
      spec.test.empty() ? "" : " or " + spec.test.string(), run.entry.id);
}

/// Encodes the data as the stored run did. Refuses data that has changed since the run began.
RunData encode_as_stored(const StoredRun& run, const RunData& read, const Monitor& monitor) {
  if (read.base) read.base->check_is(run.data.pretrained);
  if (read.imported &&
      read.summary.imported.at("fingerprint") != run.data.imported.at("fingerprint")) {
    refuse(
        "{} has changed since run {} began, so the run cannot go on; bring the file back as it "
        "was, or start a new run",
        run.plan.experiment.model.file.string(), run.entry.id);
  }
  const DataIdentity& then = run.data.identity;
  if (read.summary.identity.fingerprint != then.fingerprint) refuse_changed_data(run);
  RunData data = encode_as(read, run.data, monitor);
  if (!then.sequence.empty() && encoded_hash(data) != then.sequence &&
      expanded_hash(data) != then.sequence)
    refuse_changed_data(run);
  return data;
}

std::string starting_weights(const Experiment& experiment, const RunData& data) {
  if (data.base) return data.base->classifier_hash + part_hashes(data.unfitted_base->weights);
  const fs::path& path = experiment.model.weights;
  if (!data.imported && path.empty()) return {};
  const NamedTensors weights =
      data.imported ? data.imported->program().state : read_safetensors(path);
  return weights_hash(weights) + part_hashes(weights);
}

/// Prepares the data and plans the run. A run that will be certified is charged to the ledger
/// before its first noisy query. Its plan and its device are checked before that, so that a run
/// which cannot start costs no privacy.
PreparedPlan charge_and_prepare(const Experiment& experiment, const RunData& read,
                                const RunOptions& options, const StoredRun& named,
                                const Monitor& monitor) {
  const DataSummary& exact = read.summary;
  const bool is_bound_for_export =
      experiment.privacy.mode == "release" ||
      (options.is_for_export && has_noise(experiment) && !experiment.training.seed);
  if (is_bound_for_export && options.workspace.empty())
    refuse("a Release run needs a workspace, for its data's ledger");
  if (is_bound_for_export && !experiment.data.stand_in.empty())
    refuse_key("data.stand_in", "a run for an export reads the real data; leave data.stand_in out");
  double most_threshold_delta = 1;
  if (is_bound_for_export && exact.protection != Protection::none) {
    StoredRun expected = named;
    expected.plan = forecast(experiment, exact, true).plan;
    expected.data = exact;
    const ComputeScope tested =
        selftest::use_tested_device(choose_compute(expected.plan, options), monitor);
    const Workspace workspace(options.workspace);
    most_threshold_delta = Ledgers(workspace).charge_preparation(
        expected, greatest_overhead(exact, preparation_settings(experiment, exact)));
  }
  return prepare_run(experiment, exact, Key::from(experiment.training.seed), options.is_for_export,
                     most_threshold_delta);
}

}  // namespace

RunResult run_experiment(const Experiment& experiment, const RunData& read,
                         const RunOptions& options, const RunContext& context, const Trial& trial) {
  context.monitor("Preparing the data", 0);
  StoredRun stored{.entry = {.id = trial.id.empty() ? new_id() : trial.id,
                             .sweep = trial.sweep,
                             .trial = trial.number,
                             .replays = options.replays},
                   .starting_weights = starting_weights(experiment, read)};
  auto [prepared, plan] = charge_and_prepare(experiment, read, options, stored, context.monitor);
  for (const Remark& remark : prepared.remarks) context.report(Notice{remark.text});
  const RunData data = encode_as(read, std::move(prepared), context.monitor);
  if (!plan.is_release()) plan.exact_records = data.train.units();
  RunResult result{.id = stored.entry.id, .plan = std::move(plan)};
  result.compute = choose_compute(result.plan, options, worker_count(context));
  const ComputeScope scope = selftest::use_tested_device(result.compute, context.monitor);
  context.monitor("Building the model", 0);
  if (context.group) workers::send_setup(*context.group, result.plan, data);
  Trainer trainer(result.plan, data, result.compute, context.monitor);
  if (context.group) workers::lead(*context.group, trainer, result.compute.device, context.monitor);
  result.compute.chunk_size = trainer.chunk_size();

  std::optional<RunJournal> journal;
  if (!options.workspace.empty()) {
    stored.plan = result.plan;
    stored.data = data.summary;
    stored.data.identity.sequence = encoded_hash(data);
    stored.compute = result.compute;
    journal.emplace(options.workspace, std::move(stored));
    result.folder = journal->run().folder;
    result.plan = journal->run().plan;
    trainer.set_certificate(result.plan.certificate);
  }
  context.report(Started{result.id, result.plan, result.compute, nullptr,
                         std::make_shared<DataSummary>(data.summary)});
  if (result.plan.certificate) context.report(Notice{journal->ledger_notice()});
  return run_loop(trainer, context, std::move(result), journal ? &*journal : nullptr, options,
                  trial.share);
}

RunResult resume_run(const std::string& id, const RunData& read, const RunOptions& options,
                     const RunContext& context, const Trial& trial) {
  RunJournal journal(options.workspace, id);
  const StoredRun& run = journal.run();
  const RunData data = encode_as_stored(run, read, context.monitor);
  RunResult result{.id = id,
                   .folder = run.folder,
                   .plan = run.plan,
                   .steered = run.entry.steered,
                   .seconds = run.entry.seconds};
  // A seeded run repeats bit for bit only with the same device, workers, threads and chunks.
  const bool is_seeded = run.plan.experiment.training.seed.has_value();
  const bool repeats =
      is_seeded && run.compute.workers == worker_count(context) &&
      choose_device(options.device == "auto" ? run.compute.device : options.device) ==
          run.compute.device;
  result.compute = repeats ? run.compute : choose_compute(run.plan, options, worker_count(context));
  result.compute.chunk_size =
      fitting_chunk_size(run.plan, result.compute, run.plan.model.values_per_example);
  const ComputeScope scope = selftest::use_tested_device(result.compute, context.monitor);

  context.monitor("Building the model", 0);
  RunPlan plan = run.plan;
  if (run.checkpoint) {
    plan.experiment.model.weights.clear();
  } else if (!starting_weights(plan.experiment, data).starts_with(run.starting_weights)) {
    refuse("{} has changed since run {} began", plan.experiment.model.weights.string(), id);
  }
  if (context.group)
    workers::send_setup(*context.group, plan, data, repeats ? &run.compute : nullptr);
  Trainer trainer(plan, data, result.compute, context.monitor);
  if (run.checkpoint) {
    const NamedTensors tensors = read_safetensors(journal.checkpoint_file());
    in_file(journal.checkpoint_file(), [&] { trainer.restore(*run.checkpoint, tensors, repeats); });
  }
  if (context.group) workers::lead(*context.group, trainer, result.compute.device, context.monitor);
  result.compute.chunk_size = trainer.chunk_size();
  // Steps that a crash lost stay charged and are skipped. A seeded run takes them again, since they
  // come out the same and so reveal nothing new.
  if (!is_seeded && plan.noise_multiplier > 0) trainer.skip_to(run.charged);
  journal.resume(trainer.history(), result.compute);
  auto earlier = std::make_shared<StoredRun>(run);
  earlier->data.identity = {};
  earlier->entry.fingerprint.clear();
  context.report(Started{id, result.plan, result.compute, earlier});
  return run_loop(trainer, context, std::move(result), &journal, options, trial.share);
}

}  // namespace noisefloor
