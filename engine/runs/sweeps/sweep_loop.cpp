#include "engine/runs/sweeps/sweep_loop.h"

#include <chrono>
#include <numeric>
#include <set>
#include <thread>

#include "engine/runs/sweeps/remote_trials.h"
#include "engine/runs/sweeps/sweep_outcome.h"

namespace noisefloor {
namespace {

using Clock = std::chrono::steady_clock;

/// A sweep's only stored state is its runs, so starting it again resumes it.
class SweepLoop {
 public:
  SweepLoop(const std::string& id, const RunData& data, const RunOptions& options,
            const RunContext& context)
      : workspace_(options.workspace),
        sweep_(read_sweep(workspace_, id)),
        lock_(workspace_.lock_file(id), false),
        data_(data),
        options_(options),
        remote_(context.group, workspace_, data),
        context_(context),
        progress_{.id = id, .trials = sweep_.trials()},
        done_(sweep_.trials()) {
    if (!lock_.owns_lock()) refuse("sweep {} is going already", id);
    for (const RunEntry& run : workspace_.runs(id)) {
      // A trial that lost steps in a crash would look worse than its settings are.
      if (run.status == "interrupted" && !sweep_.experiment.training.seed) {
        workspace_.remove(run.id);
        continue;
      }
      note_run(run.trial, run);
    }
    done_before_ = done();
  }

  SweepProgress run() {
    const DataSummary& data = data_.summary;
    std::set<std::string> fingerprints{data.identity.fingerprint};
    if (!sweep_.fingerprint.empty()) fingerprints.insert(sweep_.fingerprint);
    for (const auto& [trial, run] : runs_) {
      if (!reads_own_data(trial)) fingerprints.insert(run.fingerprint);
    }
    if (fingerprints.size() > 1)
      refuse("{} has changed since sweep {} began; start a new sweep", data.name, sweep_.id);
    if (!runs_.empty() && data_.base)
      data_.base->check_is(workspace_.run(runs_.begin()->second.id, false).data.pretrained);
    if (!runs_.empty() && !reads_own_data(runs_.begin()->first) &&
        workspace_.run(runs_.begin()->second.id, false).data.imported != data.imported)
      refuse("{} has changed since sweep {} began; start a new sweep",
             sweep_.experiment.model.file.string(), sweep_.id);
    std::vector<std::size_t> points(sweep_.points.size());
    std::iota(points.begin(), points.end(), 0);
    if (!(sweep_.picks_rates ? run_best_rates(points) : run_by_halving(points)))
      return ended(SweepProgress::State::stopped);
    workspace_.database().query("UPDATE sweeps SET finished = 1 WHERE id = ?", {sweep_.id});
    return ended(SweepProgress::State::finished);
  }

 private:
  static bool is_over(const RunEntry& run) { return run.has_ended() && !run.can_resume(); }
  double done() const { return std::accumulate(done_.begin(), done_.end(), 0.0); }

  SweepProgress ended(SweepProgress::State state) {
    progress_.state = state;
    return progress_;
  }

  // Each of the next three returns false if the sweep is stopped.

  bool run_by_halving(std::vector<std::size_t> points) {
    const std::vector<double> shares =
        sweep_.is_adaptive ? std::vector{0.25, 0.5, 1.0} : std::vector{1.0};
    std::vector<std::size_t> planned = points;
    for (double last = 0; const double share : shares) {
      work_ += (share - std::exchange(last, share)) *
               static_cast<double>(std::ssize(planned) * sweep_.repeats);
      planned = best_of(planned, 3, [](std::size_t) { return 0; });
    }
    for (const double share : shares) {
      if (!run_trials(points, sweep_.repeats, share)) return false;
      if (share == 1) break;
      points = best_of(points, 3,
                       [&](std::size_t point) { return score(point, sweep_.repeats, share); });
    }
    return true;
  }

  bool run_best_rates(const std::vector<std::size_t>& points) {
    const auto plan_for = [&](std::int64_t repeats) {
      progress_.trials = sweep_.trained_trials(repeats);
      work_ = static_cast<double>(progress_.trials);
    };
    plan_for(sweep_.repeats);
    if (!run_trials(points, 1, 1)) return false;
    constexpr double short_run_seconds = 20;
    double seconds = 0;
    for (const auto& [trial, run] : runs_) seconds += trial < std::ssize(points) ? run.seconds : 0;
    if (sweep_.repeats_only_short_runs &&
        seconds > short_run_seconds * static_cast<double>(points.size())) {
      plan_for(1);
      return true;
    }
    return run_trials(
        best_of(points, points.size(), [&](std::size_t point) { return score(point, 1, 1); }),
        sweep_.repeats, 1);
  }

  /// Trains the first `repeats` trials of these points, up to `share` of their steps.
  bool run_trials(const std::vector<std::size_t>& points, std::int64_t repeats, double share) {
    for (std::int64_t trial = 0; trial < repeats * std::ssize(sweep_.points); ++trial) {
      const bool is_there =
          refused_.contains(trial) ||
          (runs_.contains(trial) && runs_[trial].has_ended() && done_[trial] >= share);
      if (std::ranges::count(points, sweep_.point_of(trial)) > 0 && !is_there)
        waiting_.push_back({sweep_.id, trial, share});
    }
    while (!waiting_.empty() && !is_stopped_) run_here(next_trial());
    while (remote_.has_running_trials()) {
      poll();
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    return !is_stopped_;
  }

  /// Keeps the best one in `one_in` of each set of points that have the same budget.
  std::vector<std::size_t> best_of(std::vector<std::size_t> points, std::size_t one_in,
                                   const std::function<double(std::size_t)>& score_of) const {
    std::map<std::string, std::vector<std::pair<double, std::size_t>>> by_budget;
    for (const std::size_t point : std::exchange(points, {}))
      by_budget[budget_of(sweep_.points[point])].emplace_back(-score_of(point), point);
    for (auto& [budget, ranked] : by_budget) {
      std::ranges::sort(ranked);
      for (std::size_t i = 0; i * one_in < ranked.size(); ++i) points.push_back(ranked[i].second);
    }
    return points;
  }

  /// The sum over a point's first `repeats` trials of how good each was at `share` of its steps.
  double score(std::size_t point, std::int64_t repeats, double share) const {
    double sum = 0;
    for (std::int64_t repeat = 0; repeat < repeats; ++repeat) {
      const auto trial = static_cast<std::int64_t>(point + repeat * sweep_.points.size());
      if (!runs_.contains(trial) || runs_.at(trial).status == "failed") return -INFINITY;
      const StoredRun run = workspace_.run(runs_.at(trial).id);
      const auto found = std::ranges::lower_bound(run.evaluations, run.plan.steps_in(share), {},
                                                  &Evaluation::step);
      sum += ranking_score(share == 1 || found == run.evaluations.end() ? run.evaluation : *found);
    }
    return sum;
  }

  Trial next_trial() {
    Trial trial = waiting_.front();
    waiting_.pop_front();
    progress_.trial =
        !sweep_.picks_rates ? trial.number : std::min(std::llround(done()), progress_.trials - 1LL);
    progress_.point = point_name(trial.number);
    report();
    return trial;
  }

  /// Whether the trial varies how the records are read, so that it cannot share the sweep's data.
  bool reads_own_data(std::int64_t trial) const {
    return !reads_same_data(sweep_.experiment, sweep_.trial_experiment(trial));
  }

  std::string point_name(std::int64_t trial) const {
    return describe_point(sweep_.points[sweep_.point_of(trial)]);
  }
  std::string run_of(std::int64_t trial) const {
    return runs_.contains(trial) ? runs_.at(trial).id : "";
  }

  void note_run(std::int64_t trial, const std::string& id) {
    note_run(trial, workspace_.run(id, false).entry);
  }
  void note_run(std::int64_t trial, const RunEntry& run) {
    runs_[trial] = run;
    done_.at(trial) =
        is_over(run) ? 1 : static_cast<double>(run.steps) / static_cast<double>(run.planned_steps);
  }

  void note_refusal(std::int64_t trial, std::string_view reason) {
    refused_.insert(trial);
    done_.at(trial) = 1;
    // Some of the rates that a point tries are expected to be too high.
    const Json& point = sweep_.points[sweep_.point_of(trial)];
    if (sweep_.picks_rates && point.contains(rate_key) &&
        reason.find(rate_key) != std::string_view::npos)
      return;
    progress_.problem =
        fmt::format("The point {} cannot run, and is left out: {}", point_name(trial), reason);
  }

  /// Checks for a stop, reads the other workers' progress, and gives each idle worker a trial.
  void poll() {
    is_stopped_ = is_stopped_ || context_.next_command(false).pace == RunCommand::Pace::stop;
    if (is_stopped_) remote_.stop_all();
    for (const workers::RemoteTrials::Update& update : remote_.updates()) {
      if (!std::isnan(update.done)) done_[update.trial] = update.done;
      if (!update.run.empty()) note_run(update.trial, update.run);
      if (!update.refusal.empty()) note_refusal(update.trial, update.refusal);
    }
    assign();
    if (Clock::now() - reported_ > std::chrono::milliseconds(200)) report();
  }

  void assign() {
    while (!is_stopped_ && !waiting_.empty() && remote_.has_idle_worker() &&
           !reads_own_data(waiting_.front().number)) {
      const Trial trial = next_trial();
      remote_.assign(trial, sweep_.trial_experiment(trial.number), run_of(trial.number));
    }
  }

  /// Runs a trial in this process up to its share of its steps, unless the user stops it.
  void run_here(const Trial& trial) {
    assign();
    double steps = 1;
    const RunContext context{
        [&](bool) {
          poll();
          return RunCommand{is_stopped_ ? RunCommand::Pace::stop : RunCommand::Pace::go};
        },
        [&](const Progress& event) {
          if (const auto* started = std::get_if<Started>(&event))
            steps = static_cast<double>(started->plan.steps);
          if (const auto* step = std::get_if<StepReport>(&event))
            done_[trial.number] = static_cast<double>(step->step) / steps;
        },
        context_.monitor};
    try {
      const std::string id = run_of(trial.number);
      const Experiment experiment = sweep_.trial_experiment(trial.number);
      const RunData data =
          reads_own_data(trial.number) ? load_run_data(experiment, context_.monitor) : data_;
      const RunResult result = id.empty()
                                   ? run_experiment(experiment, data, options_, context, trial)
                                   : resume_run(id, data, options_, context, trial);
      note_run(trial.number, result.id);
    } catch (const InputError& error) {
      if (error.key().empty()) throw;
      note_refusal(trial.number, error.what());
    } catch (const Cancelled&) {
      is_stopped_ = true;
    }
  }

  /// Progress counts all trials alike. They differ in their steps, but have about the same number
  /// of epochs.
  void report() {
    reported_ = Clock::now();
    const double seconds = std::chrono::duration<double>(reported_ - start_).count();
    progress_.fraction = std::min(done() / work_, 1.0);
    progress_.seconds_left = done() > done_before_
                                 ? seconds * std::max(work_ - done(), 0.0) / (done() - done_before_)
                                 : NAN;
    context_.report(progress_);
  }

  Workspace workspace_;
  Sweep sweep_;
  FileLock lock_;
  const RunData& data_;
  const RunOptions& options_;
  workers::RemoteTrials remote_;
  const RunContext& context_;
  SweepProgress progress_;
  std::deque<Trial> waiting_;
  bool is_stopped_ = false;
  std::map<std::int64_t, RunEntry> runs_;
  std::set<std::int64_t> refused_;
  std::vector<double> done_;  ///< The share of each trial's steps that is done.
  double done_before_ = 0;
  double work_ = 0;
  Clock::time_point start_ = Clock::now();
  Clock::time_point reported_;
};

}  // namespace

SweepProgress run_sweep(const std::string& id, const RunData& data, const RunOptions& options,
                        const RunContext& context) {
  return SweepLoop(id, data, options, context).run();
}

}  // namespace noisefloor
