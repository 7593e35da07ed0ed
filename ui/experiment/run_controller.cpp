#include "ui/experiment/run_controller.h"

namespace noisefloor::ui {

RunController::RunController() {
  connect(&timer_, &QTimer::timeout, this, &RunController::drain);
  timer_.start(40);
}

void RunController::setState(State state) {
  if (std::exchange(state_, state) != state) Q_EMIT stateChanged();
}

void RunController::load(const Experiment& experiment) {
  if (!isActive()) job_ = thread_.load(experiment);
}

void RunController::start(const Experiment& experiment, const RunOptions& options, bool oneStep) {
  if (isActive()) return;
  startsPaused_ = oneStep;
  job_ = thread_.start(experiment, options, oneStep);
  if (oneStep) thread_.step();
  setState(State::starting);
}

void RunController::resumeStored(const std::string& id, const RunOptions& options) {
  if (isActive()) return;
  startsPaused_ = false;
  job_ = thread_.resume_stored(id, options);
  setState(State::starting);
}

void RunController::pause() {
  if (state_ != State::running) return;
  thread_.pause();
  setState(State::paused);
}

void RunController::resume() {
  if (state_ != State::paused) return;
  thread_.resume();
  setState(State::running);
}

void RunController::step() {
  if (state_ != State::running && state_ != State::paused) return;
  thread_.step();
  setState(State::paused);
}

void RunController::stop() {
  if (!isActive()) return;
  thread_.stop();
  setState(State::stopping);
}

void RunController::drain() {
  for (const auto& [job, progress] : thread_.drain()) {
    if (job != job_) continue;
    Q_EMIT progressed(progress);
    if (std::holds_alternative<Started>(progress) && state_ == State::starting) {
      setState(startsPaused_ ? State::paused : State::running);
    } else if (std::holds_alternative<RunResult>(progress) ||
               std::holds_alternative<Failure>(progress) ||
               std::holds_alternative<Abandoned>(progress)) {
      setState(State::idle);
    }
  }
  Q_EMIT drained();
}

}  // namespace noisefloor::ui
