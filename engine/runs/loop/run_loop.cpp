#include "engine/runs/loop/run_loop.h"

#include <chrono>
#include <thread>

#include "engine/export/publish.h"
#include "engine/store/snapshots.h"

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
  RunLoop(Trainer& trainer, const RunContext& context, RunJournal* journal, RunResult result,
          const RunOptions& options)
      : trainer_(trainer),
        context_(context),
        journal_(journal),
        result_(std::move(result)),
        seconds_(result_.seconds),
        pauses_at_budget_(options.pauses_at_budget && !trainer.plan().certificate),
        snapshot_interval_(
            options.keeps_snapshots && journal != nullptr ? snapshot_interval(trainer.plan()) : 0),
        checkpoint_seconds_(options.checkpoint_seconds),
        saved_at_seconds_(seconds_),
        saved_at_(trainer.steps_taken()),
        save_seconds_(0.002 + 4e-8 * static_cast<double>(trainer.plan().model.trainable)) {}

  RunResult run(double share) {
    using enum RunResult::Status;
    const std::int64_t last = trainer_.plan().steps_in(share);
    if (context_.wants_curves) evaluate();
    while (result_.status == finished && trainer_.steps_taken() < trainer_.plan().steps) {
      if (snapshot_interval_ > 0 && trainer_.steps_taken() % snapshot_interval_ == 0) snapshot();
      if (trainer_.steps_taken() >= last || !may_step()) {
        result_.status = is_at_budget_ ? budget_reached : stopped;
      } else if (!step()) {
        is_at_budget_ = true;
        if (pauses_at_budget_) {
          pause({.is_at_budget = true});
        } else {
          result_.status = budget_reached;
        }
      } else {
        is_at_budget_ = false;
        if (trainer_.steps_taken() < trainer_.plan().steps && evaluation_is_due()) evaluate();
        if (journal_ != nullptr && checkpoint_is_due()) save();
      }
    }
    report_steps();
    report_recording_failure();
    const TrainerState state = trainer_.state();
    result_.history = state.history;
    result_.lost_steps = trainer_.steps_taken() - state.updates;
    result_.epsilon = trainer_.epsilon();
    result_.compute.chunk_size = state.chunk_size;
    check_weights();
    if (snapshot_interval_ > 0 && result_.status != finished) snapshot();
    const bool has_new_scores = result_.status != stopped && score();
    // The scores may have corrected the model since it was last evaluated.
    if (result_.status != stopped && trainer_.task().corrects()) evaluated_at_ = -1;
    evaluate();
    result_.threshold = trainer_.task().threshold();
    if (journal_ != nullptr) store_result(state);
    // Noisy scores are shown only once they are stored, so that a crash cannot lead to a second
    // draw.
    if (has_new_scores && hides_held_out()) context_.report(result_.evaluation);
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

  /// Draws the noisy scores. Returns false if the run has none.
  bool score() {
    const RunPlan& plan = trainer_.plan();
    if (!plan.overhead.has_noisy_scores) trainer_.correct_exactly();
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

  void store_result(const TrainerState& state) {
    const auto write_weights = [&](const fs::path& path) {
      NamedTensors weights = trainer_.weights();
      if (const graph::ImportedModel* imported = trainer_.replica().imported()) {
        const NamedTensors state = imported->state_with(weights);
        graph::write_program(imported->program(), path.parent_path());
        write_safetensors(path, state);
        return weights_hash(state) + part_hashes(weights);
      }
      write_safetensors(path, weights);
      const std::string parts = part_hashes(weights);
      // A pretrained model's own hash is that of its classifier alone, because merging the adapters
      // for an export changes the other layers.
      if (const RunPlan& plan = trainer_.plan(); plan.model.is_pretrained)
        std::erase_if(weights, [&](const auto& one) {
          return std::stoul(one.first) + 1 < plan.layers.size();
        });
      return weights_hash(weights) + parts;
    };
    journal_->end(result_, state, checkpoint_writer(), write_weights, run_folder_card);
    result_.is_certified = journal_->run().entry.is_certified;
  }

  /// Takes commands until the next step is due. Returns false if the run is stopped.
  bool may_step() {
    for (bool wait = false;;) {
      const RunCommand command = context_.next_command(wait);
      if (command.steering) steer(*command.steering);
      if (command.pace == RunCommand::Pace::stop) return false;
      wait = command.pace == RunCommand::Pace::wait;
      if (wait) {
        pause({});
        continue;
      }
      const auto now = std::chrono::steady_clock::now();
      if (command.is_single_step || (!is_at_budget_ && now - stepped_at_ >= step_time_)) {
        stepped_at_ = now;
        return true;
      }
      report_steps();
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
  }

  void steer(const Steering& steering) try {
    if (steering.seconds_per_step)
      step_time_ = std::chrono::duration<double>(*steering.seconds_per_step);
    trainer_.steer(steering);
    // The next step may fit at another σ.
    if (steering.noise_multiplier || steering.passes_budget) is_at_budget_ = false;
    if (!steering.passes_budget) return;
    // While a plan has a budget, no greater ε is ever reported, so every copy must lose it.
    result_.plan.budget.reset();
    if (journal_ != nullptr) journal_->pass_budget(trainer_.steps_taken() + 1);
  } catch (const InputError& error) {
    context_.report(Notice{fmt::format("That change was not applied: {}", error.what()), true});
  }

  void pause(Paused why) {
    evaluate();
    save();
    context_.report(why);
  }

  void snapshot() { journal_->snapshot(trainer_.state(), checkpoint_writer()); }

  /// Makes sure that the next step is charged on disk before it is taken. Up to a second's worth of
  /// steps is charged at once, to save writes. Returns false if the budget allows no more.
  bool charge() {
    const History next = slice(charged_, trainer_.steps_taken() - charged_from_,
                               trainer_.steps_taken() - charged_from_ + 1);
    if (!next.empty() && next[0].noise_multiplier <= trainer_.next_noise_multiplier()) return true;
    const double steps_per_second =
        static_cast<double>(timed_steps_) / std::max(step_seconds_, 1e-9);
    const double count = std::min({steps_per_second * checkpoint_seconds_ / 3,
                                   16.0 * static_cast<double>(timed_steps_),
                                   static_cast<double>(trainer_.plan().steps) / 10});
    charged_from_ = trainer_.steps_taken();
    charged_ = trainer_.affordable_steps(std::max<std::int64_t>(1, std::llround(count)));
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

  /// A checkpoint is saved every few seconds, if saving takes at most 3% of the time. A shorter run
  /// saves at each tenth of its steps, if that takes at most 1%.
  bool checkpoint_is_due() const {
    const double work = seconds_ - saved_at_seconds_;
    const double least = 10 * save_seconds_ * checkpoint_seconds_;
    return work >= std::max(least, checkpoint_seconds_) ||
           (work >= 3 * least &&
            10 * (trainer_.steps_taken() - saved_at_) >= trainer_.plan().steps);
  }

  void add_time(double seconds) {
    seconds_ += seconds;
    // A Release run reports whole seconds, since a step's time reveals its batch size.
    result_.seconds = is_release() ? std::floor(seconds_) : seconds_;
  }

  bool step() {
    if (journal_ != nullptr && !charge()) return false;
    bool is_taken = false;
    unread_seconds_ += timed([&] { is_taken = trainer_.take_step(); });
    if (is_taken && ++unread_steps_ >= steps_per_read_) report_steps();
    return is_taken;
  }

  /// Reads back and reports the steps taken since the last call. That waits for a GPU, so there it
  /// is done about 25 times a second and not after every step.
  void report_steps() {
    if (std::exchange(unread_steps_, 0) == 0) return;
    std::vector<StepReport> reports;
    const double seconds =
        std::exchange(unread_seconds_, 0) + timed([&] { reports = trainer_.read_reports(); });
    const auto count = static_cast<double>(reports.size());
    step_seconds_ += seconds;
    timed_steps_ += std::ssize(reports);
    if (result_.compute.device != "cpu")
      steps_per_read_ = std::llround(std::min({0.04 * count / seconds, 2 * count, 256.0}));
    for (StepReport& report : reports) {
      add_time(seconds / count);
      report_step(std::move(report));
    }
  }

  void report_recording_failure() {
    const std::string cause = trainer_.replica().recording_failure();
    if (cause.empty() || std::exchange(has_reported_recording_, true)) return;
    context_.report(Notice{fmt::format(
        "The GPU could not record the step as a CUDA graph, so training is slower. The results and "
        "ε are unchanged. The cause: {}",
        cause)});
  }

  void report_step(StepReport report) {
    // The step at which a graph is recorded depends on the batches' sizes.
    if (!is_release()) report_recording_failure();
    report.seconds = result_.seconds;
    result_.steered = result_.steered || report.steered;
    if (const std::int64_t size = trainer_.chunk_size();
        std::exchange(result_.compute.chunk_size, size) != size) {
      context_.report(
          Notice{fmt::format("Memory ran out, so chunks are now {} records. The batches, the noise "
                             "and ε are unchanged.",
                             size)});
    }
    if (report.dropped > 0 && !std::exchange(has_dropped_, true)) {
      context_.report(
          Notice{"Some gradients are not finite and count as zero. Look for NaN or huge values in "
                 "the data, or lower the learning rate.",
                 true});
    }
    if (journal_ != nullptr) journal_->note(report);
    context_.report(std::move(report));
  }

  /// The model is evaluated at most 100 times in a run, and for at most a twelfth of the run's time
  /// unless an evaluation is very quick or the run is slowed down. Evaluating changes no weight, so
  /// its timing cannot change a seeded run. A Release run evaluates at fixed steps, so as to reveal
  /// nothing of step times.
  bool evaluation_is_due() const {
    if (hides_held_out() || !context_.wants_curves) return false;
    const std::int64_t times = is_release()                                             ? 20
                               : seconds_ >= next_evaluation_ || step_time_.count() > 0 ? 100
                               : is_quick_                                              ? 40
                                                                                        : 0;
    return (trainer_.steps_taken() - result_.evaluation.step) * times >= trainer_.plan().steps;
  }

  void evaluate() {
    report_steps();
    if (hides_held_out()) return;
    if (std::exchange(evaluated_at_, trainer_.steps_taken()) == trainer_.steps_taken()) return;
    const double seconds = timed([&] { result_.evaluation = trainer_.evaluate(); });
    add_time(seconds);
    // The first evaluation includes warming up, so its time says little about the next one.
    is_quick_ = seconds < 0.005 || timed_steps_ == 0;
    next_evaluation_ = seconds_ + (timed_steps_ == 0 ? 2 : 12) * seconds;
    if (journal_ != nullptr) journal_->note(result_.evaluation);
    context_.report(result_.evaluation);
  }

  Trainer& trainer_;
  const RunContext& context_;
  RunJournal* journal_;
  RunResult result_;
  double seconds_;
  std::int64_t timed_steps_ = 0;   ///< Steps since the run began or was resumed.
  double step_seconds_ = 0;        ///< The time that those steps took.
  std::int64_t unread_steps_ = 0;  ///< Taken, and not yet reported.
  double unread_seconds_ = 0;
  std::int64_t steps_per_read_ = 1;

  bool pauses_at_budget_;
  bool is_at_budget_ = false;  ///< Whether the last step that was tried did not fit.
  std::chrono::duration<double> step_time_{0};  ///< See Steering::seconds_per_step.
  std::chrono::steady_clock::time_point stepped_at_;
  std::int64_t snapshot_interval_;

  History charged_;  ///< The steps from charged_from_ on that are charged on disk.
  std::int64_t charged_from_ = 0;
  double checkpoint_seconds_;
  double saved_at_seconds_;
  std::int64_t saved_at_;
  double save_seconds_;  ///< What the last checkpoint took, or a guess.

  std::int64_t evaluated_at_ = -1;
  double next_evaluation_ = 0;
  bool is_quick_ = true;
  bool has_dropped_ = false;
  bool has_reported_recording_ = false;
};

}  // namespace

RunResult run_loop(Trainer& trainer, const RunContext& context, RunResult result,
                   RunJournal* journal, const RunOptions& options, double share) {
  return RunLoop(trainer, context, journal, std::move(result), options).run(share);
}

}  // namespace noisefloor
