#pragma once

#include <atomic>
#include <functional>
#include <utility>

#include <QObject>
#include <QThreadPool>

namespace noisefloor::ui {

/// Runs work on a background thread, and delivers the result on the GUI thread. Work that has not
/// started is dropped when newer work is submitted, so dragging a slider builds no queue.
class LatestJob : public QObject {
 public:
  /// Returns true once newer work is submitted or the job is cancelled, so that work can stop
  /// early.
  using IsStale = std::function<bool()>;

  LatestJob() {
    pool_.setMaxThreadCount(1);
    pool_.setExpiryTimeout(-1);
  }
  ~LatestJob() override {
    cancel();
    pool_.waitForDone();
  }
  LatestJob(const LatestJob&) = delete;
  LatestJob& operator=(const LatestJob&) = delete;

  /// Calls `work(isStale)`, which must not throw, and later `done(result, isCurrent)`. Results come
  /// in order. `isCurrent` is false if newer work has been submitted since.
  template <typename Work, typename Done>
  void submit(Work work, Done done) {
    const quint64 number = ++submitted_;
    pool_.clear();
    pool_.start([this, number, work = std::move(work), done = std::move(done)] {
      auto result = work(IsStale([&] { return number != submitted_; }));
      QMetaObject::invokeMethod(this, [this, number, done, result = std::move(result)] {
        if (number <= settled_) return;
        settled_ = number;
        done(result, number == submitted_);
      });
    });
  }

  /// No result of the work so far will be delivered.
  void cancel() {
    pool_.clear();
    settled_ = ++submitted_;
  }

  bool isBusy() const { return settled_ != submitted_; }

 private:
  std::atomic<quint64> submitted_ = 0;
  quint64 settled_ = 0;
  QThreadPool pool_;
};

}  // namespace noisefloor::ui
