#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "engine/training/run_loop.h"

namespace noisefloor {

/// The one long-lived thread that owns every tensor. Its methods return at once, from any thread;
/// what comes of them is queued for drain.
class Worker {
 public:
  using Job = std::uint64_t;

  struct Event {
    Job job;
    Progress progress;
  };

  Worker();
  /// Stops any run after its current step, and waits for that.
  ~Worker();
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  /// Reads data and reports DataReady. A new job cancels the one before it.
  Job load(const DataSpec& data, bool may_download = false);
  /// Reads the data, unless it is what was read last and is unchanged, and trains.
  Job start(const Experiment& experiment, const RunOptions& options, bool paused = false);

  /// The same for a run of the workspace that was stopped or interrupted.
  Job take_up(const std::string& id, const RunOptions& options);
  /// Runs what is left of a sweep of the workspace.
  Job sweep(const std::string& id, const RunOptions& options);

  void pause();
  void resume();
  /// Takes one step and pauses.
  void step();
  void stop();
  void steer(const Steering& steering);

  /// Everything since the last call.
  std::vector<Event> drain();

 private:
  using Load = std::function<const Dataset&(const DataSpec&)>;
  using Work = std::function<void(const Load&, const RunLink&)>;
  struct Request {
    Job job;
    Work work;
  };

  Job submit(Work work, bool paused = false);
  template <typename Edit>
  void command(const Edit& edit);
  void serve();
  Orders next_orders(Job job, bool wait);
  bool is_cancelled(Job job) const { return job != latest_ || is_stopped_; }
  void post(Job job, Progress progress);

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
