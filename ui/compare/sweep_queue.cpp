#include "ui/compare/sweep_queue.h"

#include "ui/base/text.h"

namespace noisefloor::ui {

SweepQueue::SweepQueue() { connect(&timer_, &QTimer::timeout, this, &SweepQueue::drain); }

bool SweepQueue::has(const std::string& id) const {
  return std::ranges::any_of(waiting_, [&](const auto& entry) { return entry.first == id; });
}

void SweepQueue::add(const std::string& id, const RunOptions& options) {
  if (has(id)) return;
  waiting_.emplace_back(id, options);
  if (waiting_.size() == 1) startNext();
  Q_EMIT changed();
}

void SweepQueue::cancel(const std::string& id) {
  if (id == progress_.id) return thread_.stop();
  std::erase_if(waiting_, [&](const auto& entry) { return entry.first == id; });
  Q_EMIT changed();
}

void SweepQueue::startNext() {
  progress_ = {};
  if (waiting_.empty()) return timer_.stop();
  progress_.id = waiting_.front().first;
  thread_.sweep(progress_.id, waiting_.front().second);
  timer_.start(100);
}

void SweepQueue::drain() {
  for (const auto& [job, event] : thread_.drain()) {
    const auto* progress = std::get_if<SweepProgress>(&event);
    if (progress != nullptr && progress->state == SweepProgress::State::running) {
      progress_ = *progress;
      Q_EMIT progressed();
    } else if (!std::holds_alternative<Activity>(event)) {
      waiting_.pop_front();
      startNext();
      if (const auto* failure = std::get_if<Failure>(&event))
        Q_EMIT failed("The sweep failed: " + qs(failure->message));
      if (progress != nullptr && !progress->problem.empty()) Q_EMIT failed(qs(progress->problem));
      Q_EMIT changed();
    }
  }
}

}  // namespace noisefloor::ui
