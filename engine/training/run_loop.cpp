#include "engine/training/run_loop.h"

#include <chrono>

#include "engine/pretrained/base_model.h"
#include "engine/selftest/selftest.h"
#include "engine/training/device.h"
#include "engine/training/trainer.h"
#include "engine/workers/shared_run.h"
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
    if (journal_ == nullptr) return result_;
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
    return result_;
  }

 private:
  bool is_release() const { return trainer_.plan().certificate.has_value(); }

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
    const std::int64_t times = is_release()                   ? 20
                               : seconds_ >= next_evaluation_ ? 100
                               : is_quick_                    ? 40
                                                              : 0;
    return (trainer_.steps_taken() - result_.evaluation.step) * times >= trainer_.plan().steps;
  }

  void evaluate() {
    report_steps();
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
  summary.identity.sequence += encoded_hash(data);
  return summary;
}

void check_same_data(const StoredRun& run, const DataSummary& now) {
  const DataIdentity& then = run.data.identity;
  if (now.identity.sequence == then.sequence && now.classes == run.data.classes) return;
  const DataSpec& spec = run.plan.experiment.data;
  refuse(
      "{}{} has changed since run {} began, so the run cannot go on; bring the file back as it "
      "was, or start a new run",
      spec.builtin.empty() ? spec.train.string() : spec.builtin,
      spec.test.empty() ? "" : " or " + spec.test.string(), run.entry.id);
}

std::string starting_weights(const RunPlan& plan, const Dataset& data) {
  if (data.base) return data.base->classifier_hash;
  const fs::path& path = plan.experiment.model.weights;
  return path.empty() ? "" : weights_hash(read_safetensors(path));
}

}  // namespace

RunResult run_experiment(const Experiment& experiment, const Dataset& data,
                         const RunOptions& options, const RunLink& link, const Trial& trial) {
  link.monitor("Calibrating the noise", 0);
  RunResult result{.id = trial.id.empty() ? new_id() : trial.id,
                   .plan = plan_run(experiment, data.summary)};
  if (result.plan.certificate && options.workspace.empty())
    refuse("a Release run needs a workspace, for its data's ledger");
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
    journal.emplace(
        options.workspace,
        StoredRun{.entry = {.id = result.id, .sweep = trial.sweep, .trial = trial.number},
                  .plan = result.plan,
                  .data = as_encoded(data),
                  .arrangement = result.arrangement,
                  .starting_weights = starting_weights(result.plan, data)});
    result.folder = journal->run().folder;
    result.plan = journal->run().plan;
    trainer.keep_to(result.plan.certificate);
  }
  link.report(Started{result.id, result.plan, result.arrangement});
  if (result.plan.certificate) link.report(Notice{journal->ledger_notice()});
  return RunLoop(trainer, link, journal ? &*journal : nullptr, std::move(result),
                 options.checkpoint_seconds)
      .run(trial.share);
}

RunResult resume_run(const std::string& id, const Dataset& data, const RunOptions& options,
                     const RunLink& link, const Trial& trial) {
  RunJournal journal(options.workspace, id);
  const StoredRun& run = journal.run();
  if (data.base) data.base->check_is(run.data.pretrained);
  check_same_data(run, as_encoded(data));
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
  } else if (starting_weights(plan, data) != run.starting_weights) {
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
