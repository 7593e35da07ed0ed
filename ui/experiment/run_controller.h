#pragma once

#include <QTimer>

#include "engine/runs/run_thread.h"

namespace noisefloor::ui {

/// The window's interface to the RunThread. It forwards commands, and a timer turns queued progress
/// into signals.
class RunController : public QObject {
  Q_OBJECT

 public:
  enum class State : std::uint8_t { idle, starting, running, paused, stopping };

  RunController();

  State state() const { return state_; }
  bool isActive() const { return state_ != State::idle; }
  bool startsPaused() const { return startsPaused_; }
  /// Whether the run has paused because its next step would cost more than its budget.
  bool isAtBudget() const { return isAtBudget_; }

  void load(const Experiment& experiment, const fs::path& workspace);
  /// With `oneStep` the run takes its first step and pauses.
  void start(const Experiment& experiment, const RunOptions& options, bool oneStep,
             const Steering& pace);
  /// Resumes a run that is stored in the workspace.
  void resumeStored(const std::string& id, const RunOptions& options, const Steering& pace = {});
  /// Starts a new run from an earlier step of the run `id`, and pauses it there. A run that is
  /// paused is stopped first.
  void branch(const std::string& id, std::int64_t step, const RunOptions& options);
  void pause();
  /// At the budget, these two go on past it.
  void resume();
  void step();
  void stop();
  /// At the budget, a new σ leaves an ordinary pause, since more steps may fit now.
  void steer(const Steering& steering);

 Q_SIGNALS:
  void stateChanged();
  void passedBudget();
  /// Everything that the current job reports, in order.
  void progressed(const noisefloor::Progress& progress);
  /// Emitted after each batch of progress, about 25 times a second. Views redraw on it.
  void drained();

 private:
  void drain();
  void leaveBudget();
  void setState(State state);

  RunThread thread_;
  RunThread::Job job_ = 0;
  State state_ = State::idle;
  bool startsPaused_ = false;
  bool isAtBudget_ = false;
  QTimer timer_;
};

}  // namespace noisefloor::ui
