#pragma once

#include <QTimer>

#include "engine/classroom/performer.h"
#include "ui/latest_job.h"

namespace noisefloor::ui {

/// Computes the Learn page's scenes on a thread of its own, which holds their tensors.
class Director : public QObject {
  Q_OBJECT

 public:
  Director();

  /// Drops the work so far, and begins on `scene`. A playground that does not `play` shows its
  /// first frame.
  void start(const classroom::Scene& scene, const RunOptions& options, bool play = true);
  /// Goes on with other settings of the same view. A playground keeps its weights.
  void steer(const classroom::Scene& scene);
  void stop();

  /// Whether a playground is training, or another view's result is on its way.
  bool isWorking() const;
  void setPlaying(bool isPlaying);
  /// A playground that nobody sees takes no time.
  void setWatched(bool isWatched);

 Q_SIGNALS:
  /// `isWhole` is false for a part of a result, or for one that has been overtaken.
  void shown(const noisefloor::classroom::Showing& showing, bool isWhole);
  void progressed(const QString& activity, double fraction);
  void failed(const QString& message);
  void stateChanged();

 private:
  using Outcome = std::variant<classroom::Showing, Failure, Abandoned>;

  void perform();
  void askForFrame();
  void take(const Outcome& outcome, bool isCurrent);

  classroom::Scene scene_;
  RunOptions options_;
  std::shared_ptr<classroom::Playground> playground_;
  bool isPlaying_ = false;
  bool isWatched_ = false;
  bool owesFrame_ = false;  ///< Whether the scene has changed since the last frame was asked for.
  quint64 take_ = 0;        ///< Counts starts and stops, so that news of earlier work is dropped.
  QTimer frames_;
  LatestJob job_;
};

}  // namespace noisefloor::ui
