#include "ui/experiment/run_controller.h"

namespace noisefloor::ui {

namespace {

RunOptions watched(RunOptions options) {
  options.keeps_snapshots = options.pauses_at_budget = true;
  return options;
}

}  // namespace

RunController::RunController() {
  connect(&timer_, &QTimer::timeout, this, &RunController::drain);
  timer_.start(40);
}

void RunController::setState(State state) {
  isAtBudget_ = isAtBudget_ && state == State::paused;
  if (std::exchange(state_, state) != state) Q_EMIT stateChanged();
}

void RunController::load(const Experiment& experiment, const fs::path& workspace) {
  if (!isActive()) job_ = thread_.load(experiment, workspace);
}

void RunController::start(const Experiment& experiment, const RunOptions& options, bool oneStep,
                          const Steering& pace) {
  if (isActive()) return;
  startsPaused_ = oneStep;
  job_ = thread_.start(experiment, watched(options), oneStep, pace);
  if (oneStep) thread_.step();
  setState(State::starting);
}

void RunController::resumeStored(const std::string& id, const RunOptions& options,
                                 const Steering& pace) {
  if (isActive()) return;
  startsPaused_ = false;
  job_ = thread_.resume_stored(id, watched(options), false, pace);
  setState(State::starting);
}

void RunController::branch(const std::string& id, std::int64_t step, const RunOptions& options) {
  if (state_ != State::idle && state_ != State::paused) return;
  startsPaused_ = true;
  job_ = thread_.branch(id, step, watched(options));
  setState(State::starting);
}

void RunController::leaveBudget() {
  if (!std::exchange(isAtBudget_, false)) return;
  thread_.steer({.passes_budget = true});
  Q_EMIT passedBudget();
}

void RunController::pause() {
  if (state_ != State::running) return;
  thread_.pause();
  setState(State::paused);
}

void RunController::resume() {
  if (state_ != State::paused) return;
  leaveBudget();
  thread_.resume();
  setState(State::running);
}

void RunController::step() {
  if (state_ != State::running && state_ != State::paused) return;
  leaveBudget();
  thread_.step();
  setState(State::paused);
}

void RunController::stop() {
  if (!isActive()) return;
  thread_.stop();
  setState(State::stopping);
}

void RunController::steer(const Steering& steering) {
  if (steering.noise_multiplier && std::exchange(isAtBudget_, false)) {
    thread_.pause();
    Q_EMIT stateChanged();
  }
  thread_.steer(steering);
}

void RunController::drain() {
  for (const auto& [job, progress] : thread_.drain()) {
    if (job != job_) continue;
    if (const auto* paused = std::get_if<Paused>(&progress);
        paused != nullptr && paused->is_at_budget && state_ != State::stopping) {
      isAtBudget_ = true;
      setState(State::paused);
    }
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
