#include "engine/sweeps/sweep_loop.h"

#include <chrono>
#include <deque>
#include <map>
#include <numeric>
#include <thread>

#include "engine/base/file_lock.h"
#include "engine/pretrained/base_model.h"
#include "engine/sweeps/sweep_outcome.h"
#include "engine/workers/trials.h"

namespace noisefloor {
namespace {

using Clock = std::chrono::steady_clock;

/// Nothing but the sweep's runs is kept of its state, so starting it again goes on where it was.
class SweepLoop {
 public:
  SweepLoop(const std::string& id, const Dataset& data, const RunOptions& options,
            const RunLink& link)
      : workspace_(options.workspace),
        sweep_(read_sweep(workspace_, id)),
        lock_(workspace_.lock_file(id), false),
        data_(data),
        options_(options),
        loans_(std::exchange(options_.team, {}), workspace_, data),
        link_(link),
        progress_{.id = id, .trials = sweep_.trials()},
        done_(sweep_.trials()) {
    if (!lock_.is_mine()) refuse("sweep {} is going already", id);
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

  SweepProgress run(const DataSummary& data) {
    for (const auto& [trial, run] : runs_) {
      if (run.fingerprint != data.identity.fingerprint)
        refuse("{} has changed since sweep {} began; start a new sweep", data.name, sweep_.id);
    }
    if (!runs_.empty() && data_.base)
      data_.base->check_is(workspace_.run(runs_.begin()->second.id, false).data.pretrained);
    const std::vector<double> shares =
        sweep_.is_adaptive ? std::vector{0.25, 0.5, 1.0} : std::vector{1.0};
    std::vector<std::size_t> points(sweep_.points.size());
    std::iota(points.begin(), points.end(), 0);
    plan_work(points, shares);
    for (const double share : shares) {
      for (std::int64_t trial = 0; trial < sweep_.trials(); ++trial) {
        const bool is_there =
            runs_.contains(trial) && runs_[trial].has_ended() && done_[trial] >= share;
        if (std::ranges::count(points, sweep_.point_of(trial)) > 0 && !is_there)
          waiting_.push_back({sweep_.id, trial, share});
      }
      while (!waiting_.empty() && !is_stopped_) advance(next_trial());
      for (; loans_.any(); std::this_thread::sleep_for(std::chrono::milliseconds(10))) attend();
      if (is_stopped_) return ended(false);
      if (share < 1)
        points = best_third(points, [&](std::size_t point) { return score(point, share); });
    }
    workspace_.database().query("UPDATE sweeps SET finished = 1 WHERE id = ?", {sweep_.id});
    return ended(true);
  }

 private:
  static bool is_over(const RunEntry& run) { return run.has_ended() && !run.can_resume(); }
  double done() const { return std::accumulate(done_.begin(), done_.end(), 0.0); }

  SweepProgress ended(bool is_finished) {
    progress_.state = is_finished ? SweepProgress::State::finished : SweepProgress::State::stopped;
    return progress_;
  }

  /// Of the points that share an ε and a σ, keeps a third.
  std::vector<std::size_t> best_third(std::vector<std::size_t> points,
                                      const std::function<double(std::size_t)>& merit) const {
    std::map<std::pair<double, double>, std::vector<std::pair<double, std::size_t>>> rivals;
    for (const std::size_t point : std::exchange(points, {})) {
      const Json& settings = sweep_.points[point];
      rivals[{settings.value(sweep_keys[0], 0.0), settings.value(sweep_keys[1], 0.0)}].emplace_back(
          -merit(point), point);
    }
    for (auto& [budget, ranked] : rivals) {
      std::ranges::sort(ranked);
      for (std::size_t i = 0; i < (ranked.size() + 2) / 3; ++i) points.push_back(ranked[i].second);
    }
    return points;
  }

  /// In whole trials.
  void plan_work(std::vector<std::size_t> points, const std::vector<double>& shares) {
    double last = 0;
    for (const double share : shares) {
      work_ += (share - std::exchange(last, share)) *
               static_cast<double>(std::ssize(points) * sweep_.repeats);
      points = best_third(points, [](std::size_t) { return 0; });
    }
  }

  /// The sum over a point's repeats of how good each was at `share` of its steps.
  double score(std::size_t point, double share) const {
    double sum = 0;
    for (auto trial = static_cast<std::int64_t>(point); trial < sweep_.trials();
         trial += std::ssize(sweep_.points)) {
      if (!runs_.contains(trial)) return -INFINITY;
      const StoredRun run = workspace_.run(runs_.at(trial).id);
      const auto found = std::ranges::lower_bound(run.evaluations, run.plan.steps_in(share), {},
                                                  &Evaluation::step);
      sum += merit(found == run.evaluations.end() ? run.evaluation : *found);
    }
    return sum;
  }

  Trial next_trial() {
    Trial trial = waiting_.front();
    waiting_.pop_front();
    progress_.trial = trial.number;
    progress_.point = point_name(trial.number);
    report();
    return trial;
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
    progress_.problem =
        fmt::format("The point {} cannot run, and is left out: {}", point_name(trial), reason);
  }

  /// Hears the user and the other workers, and gives those that are idle a trial.
  void attend() {
    is_stopped_ = is_stopped_ || link_.orders(false).pace == Orders::Pace::stop;
    if (is_stopped_) loans_.recall();
    for (const workers::Loans::News& news : loans_.news()) {
      if (!std::isnan(news.done)) done_[news.trial] = news.done;
      if (!news.run.empty()) note_run(news.trial, news.run);
      if (!news.refusal.empty()) note_refusal(news.trial, news.refusal);
    }
    lend();
    if (Clock::now() - reported_ > std::chrono::milliseconds(200)) report();
  }

  void lend() {
    while (!is_stopped_ && !waiting_.empty() && loans_.has_idle_worker()) {
      const Trial trial = next_trial();
      loans_.lend(trial, sweep_.trial_experiment(trial.number), run_of(trial.number));
    }
  }

  /// Takes a trial to its share of its steps, unless the user stops it.
  void advance(const Trial& trial) {
    lend();
    double steps = 1;
    const RunLink link{[&](bool) {
                         attend();
                         return Orders{is_stopped_ ? Orders::Pace::stop : Orders::Pace::go};
                       },
                       [&](const Progress& event) {
                         if (const auto* started = std::get_if<Started>(&event))
                           steps = static_cast<double>(started->plan.steps);
                         if (const auto* step = std::get_if<StepReport>(&event))
                           done_[trial.number] = static_cast<double>(step->step) / steps;
                       },
                       link_.monitor};
    try {
      const std::string id = run_of(trial.number);
      note_run(trial.number, id.empty() ? run_experiment(sweep_.trial_experiment(trial.number),
                                                         data_, options_, link, trial)
                                              .id
                                        : resume_run(id, data_, options_, link, trial).id);
    } catch (const InputError& error) {
      if (error.key().empty()) throw;
      note_refusal(trial.number, error.what());
    } catch (const Cancelled&) {
      is_stopped_ = true;
    }
  }

  /// Trials differ in their steps, but go through the records about equally often.
  void report() {
    reported_ = Clock::now();
    const double seconds = std::chrono::duration<double>(reported_ - start_).count();
    progress_.fraction = std::min(done() / work_, 1.0);
    progress_.seconds_left = done() > done_before_
                                 ? seconds * std::max(work_ - done(), 0.0) / (done() - done_before_)
                                 : NAN;
    link_.report(progress_);
  }

  Workspace workspace_;
  Sweep sweep_;
  FileLock lock_;
  const Dataset& data_;
  RunOptions options_;  ///< For a trial, which has one worker.
  workers::Loans loans_;
  const RunLink& link_;
  SweepProgress progress_;
  std::deque<Trial> waiting_;
  bool is_stopped_ = false;
  std::map<std::int64_t, RunEntry> runs_;
  std::vector<double> done_;  ///< The share of each trial.
  double done_before_ = 0;
  double work_ = 0;
  Clock::time_point start_ = Clock::now();
  Clock::time_point reported_;
};

}  // namespace

SweepProgress run_sweep(const std::string& id, const Dataset& data, const RunOptions& options,
                        const RunLink& link) {
  return SweepLoop(id, data, options, link).run(data.summary);
}

}  // namespace noisefloor
