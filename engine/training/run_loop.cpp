#include "engine/training/run_loop.h"

#include <chrono>

#include "engine/pretrained/base_model.h"
#include "engine/selftest/selftest.h"
#include "engine/training/device.h"
#include "engine/training/forecast.h"
#include "engine/training/trainer.h"
#include "engine/workers/shared_run.h"
#include "engine/workspace/ledger.h"
#include "engine/workspace/run_journal.h"

namespace noisefloor {
namespace {

/// Returns the seconds that `work` took.
template <typename Work>
double timed(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

class RunLoop {
 public:
  /// Without a `journal` nothing is kept.
  RunLoop(Trainer& trainer, const RunLink& link, RunJournal* journal, RunResult result,
          double checkpoint_seconds)
      : trainer_(trainer),
        link_(link),
        journal_(journal),
        result_(std::move(result)),
        seconds_(result_.seconds),
        checkpoint_seconds_(checkpoint_seconds),
        saved_at_seconds_(seconds_),
        saved_at_(trainer.steps_taken()),
        save_seconds_(0.002 + 4e-8 * static_cast<double>(trainer.plan().model.trainable)) {}

  RunResult run(double share) {
    using enum RunResult::Status;
    const std::int64_t last = trainer_.plan().steps_in(share);
    evaluate();
    while (result_.status == finished && trainer_.steps_taken() < trainer_.plan().steps) {
      if (trainer_.steps_taken() >= last || !may_step()) {
        result_.status = stopped;
      } else if (!step()) {
        result_.status = budget_reached;
      } else {
        if (evaluation_is_due()) evaluate();
        if (checkpoint_is_due()) save();
      }
    }
    evaluate();
    const TrainerState state = trainer_.state();
    result_.history = state.history;
    result_.lost_steps = trainer_.steps_taken() - state.updates;
    result_.epsilon = trainer_.epsilon();
    result_.arrangement.chunk_size = state.chunk_size;
    check_weights();
    const bool has_new_scores = result_.status != stopped && score();
    if (journal_ != nullptr) keep(state);
    // They are shown only once they are stored, so that no crash lets them be drawn twice.
    if (has_new_scores && hides_held_out()) link_.report(result_.evaluation);
    return result_;
  }

 private:
  bool is_release() const { return trainer_.plan().is_release(); }
  bool hides_held_out() const { return is_release() && trainer_.plan().overhead.has_noisy_scores; }

  void check_weights() {
    const Tensor& average = trainer_.optimizer().average();
    if ((average.defined() ? average : trainer_.model().values()).isfinite().all().item<bool>())
      return;
    if (journal_ != nullptr) journal_->fail(result_);
    const bool decays = trainer_.plan().experiment.optimizer.weight_decay > 0;
    refuse_key("optimizer.learning_rate",
               "the weights grew until they were NaN or infinite, so the run has no model; lower "
               "optimizer.learning_rate{}",
               decays ? " or optimizer.weight_decay" : "");
  }

  bool score() {
    const RunPlan& plan = trainer_.plan();
    const double sigma = plan.certificate ? plan.certificate->scores_sigma
                                          : plan.overhead.scores_sigma(
                                                result_.history, plan.delta(), plan.accountant());
    if (sigma == 0 || std::isinf(sigma)) return false;
    result_.scores = trainer_.score(sigma);
    if (!hides_held_out()) return true;
    result_.evaluation = as_evaluation(**result_.scores, trainer_.steps_taken());
    if (journal_ != nullptr) journal_->note(result_.evaluation);
    return true;
  }

  void keep(const TrainerState& state) {
    journal_->end(result_, state, checkpoint_writer(), [&](const fs::path& path) {
      NamedTensors weights = trainer_.weights();
      write_safetensors(path, weights);
      // A pretrained model is known again by its classifier, which merging leaves as it is.
      if (const RunPlan& plan = trainer_.plan(); plan.model.is_pretrained)
        std::erase_if(weights, [&](const auto& one) {
          return std::stoul(one.first) + 1 < plan.layers.size();
        });
      return weights_hash(weights);
    });
    result_.is_certified = journal_->run().entry.is_certified;
  }

  bool may_step() {
    for (bool wait = false;; wait = true) {
      const Orders orders = link_.orders(wait);
      try {
        if (orders.steering) trainer_.steer(*orders.steering);
      } catch (const InputError& error) {
        link_.report(Notice{fmt::format("That change was not applied: {}", error.what())});
      }
      if (orders.pace != Orders::Pace::wait) return orders.pace != Orders::Pace::stop;
      evaluate();
      save();
      link_.report(Paused{});
    }
  }

  /// Sees to it that the next step is charged on disk, with up to a second's worth after it.
  bool charge() {
    const History next = slice(charged_, trainer_.steps_taken() - charged_from_,
                               trainer_.steps_taken() - charged_from_ + 1);
    if (!next.empty() && next[0].noise_multiplier <= trainer_.next_noise_multiplier()) return true;
    const double pace = static_cast<double>(steps_here_) / std::max(step_seconds_, 1e-9);
    const double count =
        std::min({pace * checkpoint_seconds_ / 3, 16.0 * static_cast<double>(steps_here_),
                  static_cast<double>(trainer_.plan().steps) / 10});
    charged_from_ = trainer_.steps_taken();
    charged_ = trainer_.cleared_steps(std::max<std::int64_t>(1, std::llround(count)));
    if (!charged_.empty()) journal_->charge(concatenated(trainer_.history(), charged_));
    return !charged_.empty();
  }

  RunJournal::Write checkpoint_writer() const {
    return [this](const fs::path& path) { write_safetensors(path, trainer_.tensors()); };
  }

  void save() {
    report_steps();
    if (journal_ == nullptr ||
        std::exchange(saved_at_, trainer_.steps_taken()) == trainer_.steps_taken())
      return;
    save_seconds_ = timed([&] { journal_->save(trainer_.state(), checkpoint_writer()); });
    saved_at_seconds_ = seconds_;
    charged_.clear();
  }

  /// Every few seconds if that takes 3% of the time at most, and at each tenth of a shorter run if
  /// that takes 1%.
  bool checkpoint_is_due() const {
    const double work = seconds_ - saved_at_seconds_;
    const double least = 10 * save_seconds_ * checkpoint_seconds_;
    return work >= std::max(least, checkpoint_seconds_) ||
           (work >= 3 * least &&
            10 * (trainer_.steps_taken() - saved_at_) >= trainer_.plan().steps);
  }

  void add_time(double seconds) {
    seconds_ += seconds;
    // A step's time tells how many records it drew.
    result_.seconds = is_release() ? std::floor(seconds_) : seconds_;
  }

  bool step() {
    if (journal_ != nullptr && !charge()) return false;
    bool is_taken = false;
    unread_seconds_ += timed([&] { is_taken = trainer_.take_step(); });
    if (is_taken && ++unread_steps_ >= steps_per_read_) report_steps();
    return is_taken;
  }

  /// A GPU is waited for about 25 times a second, however many steps that is.
  void report_steps() {
    if (std::exchange(unread_steps_, 0) == 0) return;
    std::vector<StepReport> reports;
    const double seconds =
        std::exchange(unread_seconds_, 0) + timed([&] { reports = trainer_.read_reports(); });
    const auto count = static_cast<double>(reports.size());
    step_seconds_ += seconds;
    steps_here_ += std::ssize(reports);
    if (result_.arrangement.device != "cpu")
      steps_per_read_ = std::llround(std::min({0.04 * count / seconds, 2 * count, 256.0}));
    for (StepReport& report : reports) {
      add_time(seconds / count);
      report_step(std::move(report));
    }
  }

  void report_step(StepReport report) {
    report.seconds = result_.seconds;
    result_.steered = result_.steered || report.steered;
    if (const std::int64_t size = trainer_.chunk_size();
        std::exchange(result_.arrangement.chunk_size, size) != size) {
      link_.report(
          Notice{fmt::format("Memory ran out, so chunks are now {} records. The batches, the noise "
                             "and ε are unchanged.",
                             size)});
    }
    if (report.dropped > 0 && !std::exchange(has_dropped_, true)) {
      link_.report(
          Notice{"Some gradients are not finite and count as zero. Look for NaN or huge values in "
                 "the data, or lower the learning rate."});
    }
    if (journal_ != nullptr) journal_->note(report);
    link_.report(std::move(report));
  }

  /// At most 100 times in a run, and for at most a twelfth of its time unless it is over in a
  /// moment. It changes no weight, so its timing cannot change a seeded run. A Release run keeps to
  /// fixed steps, which tell nothing of how long the others took.
  bool evaluation_is_due() const {
    if (hides_held_out()) return false;
    const std::int64_t times = is_release()                   ? 20
                               : seconds_ >= next_evaluation_ ? 100
                               : is_quick_                    ? 40
                                                              : 0;
    return (trainer_.steps_taken() - result_.evaluation.step) * times >= trainer_.plan().steps;
  }

  void evaluate() {
    report_steps();
    if (hides_held_out()) return;
    if (std::exchange(evaluated_at_, trainer_.steps_taken()) == trainer_.steps_taken()) return;
    const double seconds = timed([&] { result_.evaluation = trainer_.evaluate(); });
    add_time(seconds);
    // The first one pays for warming up, which says nothing of the next.
    is_quick_ = seconds < 0.005 || steps_here_ == 0;
    next_evaluation_ = seconds_ + (steps_here_ == 0 ? 2 : 12) * seconds;
    if (journal_ != nullptr) journal_->note(result_.evaluation);
    link_.report(result_.evaluation);
  }

  Trainer& trainer_;
  const RunLink& link_;
  RunJournal* journal_;
  RunResult result_;
  double seconds_;
  std::int64_t steps_here_ = 0;  ///< Since the run began or was resumed, and their time.
  double step_seconds_ = 0;
  std::int64_t unread_steps_ = 0;  ///< Taken, and not yet reported.
  double unread_seconds_ = 0;
  std::int64_t steps_per_read_ = 1;

  History charged_;  ///< The steps from charged_from_ on that are on disk.
  std::int64_t charged_from_ = 0;
  double checkpoint_seconds_;
  double saved_at_seconds_;
  std::int64_t saved_at_;
  double save_seconds_;  ///< What the last checkpoint took, or a guess.

  std::int64_t evaluated_at_ = -1;
  double next_evaluation_ = 0;
  bool is_quick_ = true;
  bool has_dropped_ = false;
};

/// The summary, with a hash of each split as the model sees it.
DataSummary as_encoded(const Dataset& data) {
  DataSummary summary = data.summary;
  summary.identity.sequence = encoded_hash(data);
  return summary;
}

[[noreturn]] void refuse_changed_data(const StoredRun& run) {
  const DataSpec& spec = run.plan.experiment.data;
  refuse(
      "{}{} has changed since run {} began, so the run cannot go on; bring the file back as it "
      "was, or start a new run",
      spec.builtin.empty() ? spec.train.string() : spec.builtin,
      spec.test.empty() ? "" : " or " + spec.test.string(), run.entry.id);
}

/// The data as the run encoded it. Refuses other records than it began with.
Dataset as_run_had_it(const StoredRun& run, const Dataset& read, const Monitor& monitor) {
  if (read.base) read.base->check_is(run.data.pretrained);
  const DataIdentity& then = run.data.identity;
  if (read.summary.identity.fingerprint != then.fingerprint) refuse_changed_data(run);
  Dataset data = encode_as(read, run.data, monitor);
  if (!then.sequence.empty() && encoded_hash(data) != then.sequence) refuse_changed_data(run);
  return data;
}

std::string starting_weights(const Experiment& experiment, const Dataset& data) {
  if (data.base) return data.base->classifier_hash;
  const fs::path& path = experiment.model.weights;
  return path.empty() ? "" : weights_hash(read_safetensors(path));
}

/// A run that will be certified is charged before its first noisy query, and is refused before that
/// if it can be.
PreparedPlan charged_preparation(const Experiment& experiment, const Dataset& read,
                                 const RunOptions& options, const StoredRun& named,
                                 const Monitor& monitor) {
  const DataSummary& exact = read.summary;
  const bool is_bound =
      experiment.privacy.mode == "release" ||
      (options.is_for_export && has_noise(experiment) && !experiment.training.seed);
  if (is_bound && options.workspace.empty())
    refuse("a Release run needs a workspace, for its data's ledger");
  double most_threshold_delta = 1;
  if (is_bound && exact.protection != Protection::none) {
    StoredRun expected = named;
    expected.plan = forecast(experiment, exact, true).plan;
    expected.data = exact;
    selftest::vet(arrange(expected.plan, options).device, monitor);
    const Workspace workspace(options.workspace);
    most_threshold_delta = Ledgers(workspace).charge_preparation(
        expected, greatest_overhead(exact, preparation_settings(experiment, exact)));
  }
  return prepare_run(experiment, exact, Key::from(experiment.training.seed), options.is_for_export,
                     most_threshold_delta);
}

}  // namespace

RunResult run_experiment(const Experiment& experiment, const Dataset& read,
                         const RunOptions& options, const RunLink& link, const Trial& trial) {
  link.monitor("Preparing the data", 0);
  StoredRun stored{.entry = {.id = trial.id.empty() ? new_id() : trial.id,
                             .sweep = trial.sweep,
                             .trial = trial.number,
                             .replays = options.replays},
                   .starting_weights = starting_weights(experiment, read)};
  auto [prepared, plan] = charged_preparation(experiment, read, options, stored, link.monitor);
  for (const Remark& remark : prepared.remarks) link.report(Notice{remark.text});
  const Dataset data = encode_as(read, std::move(prepared), link.monitor);
  if (!plan.is_release()) plan.exact_records = data.train.units();
  RunResult result{.id = stored.entry.id, .plan = std::move(plan)};
  result.arrangement = arrange(result.plan, options);
  selftest::vet(result.arrangement.device, link.monitor);
  adopt(result.arrangement);
  link.monitor("Building the model", 0);
  if (options.team) workers::invite(*options.team, result.plan, data);
  Trainer trainer(result.plan, data, result.arrangement, link.monitor);
  if (options.team) workers::lead(*options.team, trainer, result.arrangement.device, link.monitor);
  result.arrangement.chunk_size = trainer.chunk_size();

  std::optional<RunJournal> journal;
  if (!options.workspace.empty()) {
    stored.plan = result.plan;
    stored.data = as_encoded(data);
    stored.arrangement = result.arrangement;
    journal.emplace(options.workspace, std::move(stored));
    result.folder = journal->run().folder;
    result.plan = journal->run().plan;
    trainer.keep_to(result.plan.certificate);
  }
  link.report(Started{result.id, result.plan, result.arrangement, nullptr,
                      std::make_shared<DataSummary>(data.summary)});
  if (result.plan.certificate) link.report(Notice{journal->ledger_notice()});
  return RunLoop(trainer, link, journal ? &*journal : nullptr, std::move(result),
                 options.checkpoint_seconds)
      .run(trial.share);
}

RunResult resume_run(const std::string& id, const Dataset& read, const RunOptions& options,
                     const RunLink& link, const Trial& trial) {
  RunJournal journal(options.workspace, id);
  const StoredRun& run = journal.run();
  const Dataset data = as_run_had_it(run, read, link.monitor);
  RunResult result{.id = id,
                   .folder = run.folder,
                   .plan = run.plan,
                   .steered = run.entry.steered,
                   .seconds = run.entry.seconds};
  // The same bits need the same workers, threads and chunks.
  const bool is_seeded = run.plan.experiment.training.seed.has_value();
  const bool repeats =
      is_seeded && run.arrangement.workers == (options.team ? options.team->size : 1) &&
      choose_device(options.device == "auto" ? run.arrangement.device : options.device) ==
          run.arrangement.device;
  result.arrangement = repeats ? run.arrangement : arrange(run.plan, options);
  result.arrangement.chunk_size =
      fitting_chunk_size(run.plan, result.arrangement, run.plan.model.values_per_example);
  selftest::vet(result.arrangement.device, link.monitor);
  adopt(result.arrangement);

  link.monitor("Building the model", 0);
  RunPlan plan = run.plan;
  if (run.checkpoint) {
    plan.experiment.model.weights.clear();
  } else if (starting_weights(plan.experiment, data) != run.starting_weights) {
    refuse("{} has changed since run {} began", plan.experiment.model.weights.string(), id);
  }
  if (options.team)
    workers::invite(*options.team, plan, data, repeats ? &run.arrangement : nullptr);
  Trainer trainer(plan, data, result.arrangement, link.monitor);
  if (run.checkpoint) {
    const NamedTensors tensors = read_safetensors(journal.checkpoint_file());
    in_file(journal.checkpoint_file(), [&] { trainer.restore(*run.checkpoint, tensors, repeats); });
  }
  if (options.team) workers::lead(*options.team, trainer, result.arrangement.device, link.monitor);
  result.arrangement.chunk_size = trainer.chunk_size();
  // Under the same key a lost step comes out as it did, and shows nothing new.
  if (!is_seeded && plan.noise_multiplier > 0) trainer.skip_to(run.charged);
  journal.go_on(trainer.history(), result.arrangement);
  auto earlier = std::make_shared<StoredRun>(run);
  earlier->data.identity = {};
  earlier->entry.fingerprint.clear();
  link.report(Started{id, result.plan, result.arrangement, earlier});
  return RunLoop(trainer, link, &journal, std::move(result), options.checkpoint_seconds)
      .run(trial.share);
}

}  // namespace noisefloor
