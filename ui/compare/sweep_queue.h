#pragma once

#include <deque>

#include <QTimer>

#include "engine/runs/run_thread.h"

namespace noisefloor::ui {

/// Runs stored sweeps one after another on its own RunThread, so that the Train page stays free.
class SweepQueue : public QObject {
  Q_OBJECT

 public:
  SweepQueue();

  void add(const std::string& id, const RunOptions& options);
  /// Stops a running sweep after its current step, or takes a waiting one out of the queue. The
  /// sweep can be added again.
  void cancel(const std::string& id);

  bool has(const std::string& id) const;
  bool isEmpty() const { return waiting_.empty(); }
  /// The running sweep's progress. Its id is empty if no sweep is running.
  const SweepProgress& progress() const { return progress_; }

 Q_SIGNALS:
  void progressed();
  /// A sweep has been added, or has ended.
  void changed();
  void failed(const QString& reason);

 private:
  void startNext();
  void drain();

  RunThread thread_;
  std::deque<std::pair<std::string, RunOptions>> waiting_;  ///< The first is running.
  SweepProgress progress_;
  QTimer timer_;
};

}  // namespace noisefloor::ui
