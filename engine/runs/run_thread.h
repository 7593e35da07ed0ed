#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "engine/runs/loop/run_context.h"

namespace noisefloor {

/// The one long-lived thread that owns every tensor. Its methods may be called from any thread, and
/// return at once. Their progress and results are queued until drain is called.
class RunThread {
 public:
  using Job = std::uint64_t;

  struct Event {
    Job job;
    Progress progress;
  };

  /// `group` is for a process that leads other workers.
  explicit RunThread(std::shared_ptr<workers::ProcessGroup> group = {});
  /// Stops any run after its current step, and waits for that.
  ~RunThread();

  /// Reads data and reports DataReady. A new job cancels the one before it.
  Job load(const Experiment& experiment, const fs::path& workspace, bool may_download = false);
  /// Reads the data, unless it is what was read last and is unchanged, and trains. A run for an
  /// export reads the real data, even if the experiment has a stand-in. `first` holds from the
  /// first step on, which a later call of steer could miss.
  Job start(Experiment experiment, const RunOptions& options, bool paused = false,
            const std::optional<Steering>& first = {});

  /// Like start, for a run in the workspace that was stopped or interrupted.
  Job resume_stored(const std::string& id, const RunOptions& options, bool paused = false,
                    const std::optional<Steering>& first = {});
  /// Starts a new run from the run `id`'s last snapshot at or before `step`. It starts paused, so
  /// that it can be steered before its first step.
  Job branch(const std::string& id, std::int64_t step, const RunOptions& options);
  /// Runs what is left of a sweep of the workspace.
  Job sweep(const std::string& id, const RunOptions& options);

  void pause();
  void resume();
  /// Takes one step and pauses.
  void step();
  void stop();
  void steer(const Steering& steering);

  /// Takes the events that were queued since the last call.
  std::vector<Event> drain();

 private:
  class DataCache;
  using Work = std::function<void(DataCache&, const RunContext&)>;
  struct Request {
    Job job;
    Work work;
  };

  static void go_on(const std::string& id, const RunOptions& options, DataCache& cache,
                    const RunContext& context);
  Job submit(Work work, bool paused = false, const std::optional<Steering>& first = {});
  template <typename Edit>
  void command(const Edit& edit);
  void serve();
  RunCommand next_command(Job job, bool wait);
  bool is_cancelled(Job job) const { return job != latest_ || is_stopped_; }
  void post(Job job, Progress progress);

  std::shared_ptr<workers::ProcessGroup> group_;
  std::mutex mutex_;
  std::condition_variable commanded_;
  std::deque<Request> requests_;
  std::vector<Event> events_;
  Job latest_ = 0;
  bool is_paused_ = false;
  bool is_stopped_ = false;
  bool is_closing_ = false;
  std::int64_t single_steps_ = 0;
  std::optional<Steering> steering_;
  std::thread thread_;
};

}  // namespace noisefloor
