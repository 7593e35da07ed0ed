#include "engine/privacy/budget.h"

namespace noisefloor {

Budget::Budget(const RunPlan& plan) : key_(Key::from(plan.experiment.training.seed)) {
  set_limit(plan);
}

void Budget::set_limit(const RunPlan& plan) {
  last_step_ = plan.steps;
  check_.reset();
  filter_.reset();
  if (!plan.certificate) {
    if (plan.budget) check_.emplace(*plan.budget);
  } else if (plan.certificate->orders.empty()) {
    last_step_ = total_steps(plan.certificate->history);
  } else {
    filter_.emplace(plan.certificate->history, plan.certificate->orders);
  }
}

bool Budget::allows(const Phase& event, const Upcoming& upcoming) {
  if (steps_ >= last_step_) return false;
  if (filter_) return filter_->allows(concatenated(history_, {event}));
  return !check_ || check_->allows(history_, steps_, event.noise_multiplier, upcoming);
}

std::optional<StepKey> Budget::spend(const Phase& event, const Upcoming& upcoming) {
  if (!allows(event, upcoming)) return std::nullopt;
  append(history_, event);
  return StepKey(key_, steps_++, event);
}

History Budget::affordable(std::int64_t most, const History& upcoming) {
  if (!allows(slice(upcoming, 0, 1).at(0), [&] { return upcoming; })) return {};
  most = std::min(most, last_step_ - steps_);
  if (check_) return slice(check_->approved(), steps_, steps_ + most);
  while (filter_ && most > 1 && !filter_->allows(concatenated(history_, slice(upcoming, 0, most))))
    most /= 2;
  return slice(upcoming, 0, most);
}

void Budget::restore(const History& spent) {
  history_ = spent;
  steps_ = total_steps(spent);
}

}  // namespace noisefloor
