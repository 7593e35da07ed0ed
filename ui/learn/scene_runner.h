#pragma once

#include <QTimer>

#include "engine/classroom/scene_result.h"
#include "ui/base/latest_job.h"

namespace noisefloor::ui {

/// Computes the Learn page's scenes on a thread of its own, which holds their tensors.
class SceneRunner : public QObject {
  Q_OBJECT

 public:
  SceneRunner();

  /// Cancels any current work, and starts computing `scene`. If `play` is false, a playground shows
  /// only its first frame.
  void start(const classroom::Scene& scene, const RunOptions& options, bool play = true);
  /// Continues with new settings for the same view. A playground keeps its weights.
  void steer(const classroom::Scene& scene);
  void stop();

  /// Whether a playground is training, or another view's result is on its way.
  bool isWorking() const;
  void setPlaying(bool isPlaying);
  /// A playground does not train while the page is hidden.
  void setPageVisible(bool isPageVisible);

 Q_SIGNALS:
  /// `isFinal` is false for a partial result, or for one whose settings have changed since.
  void shown(const noisefloor::classroom::SceneResult& result, bool isFinal);
  void progressed(const QString& activity, double fraction);
  void failed(const QString& message);
  void stateChanged();

 private:
  using Outcome = std::variant<classroom::SceneResult, Failure, Abandoned>;

  void computeScene();
  void askForFrame();
  void handleOutcome(const Outcome& outcome, bool isCurrent);

  classroom::Scene scene_;
  RunOptions options_;
  std::shared_ptr<classroom::Playground> playground_;
  bool isPlaying_ = false;
  bool isPageVisible_ = false;
  bool needsFrame_ = false;  ///< Whether the scene has changed since the last frame was asked for.
  quint64 generation_ = 0;   ///< Counts starts and stops, so that stale progress is dropped.
  QTimer frameTimer_;
  LatestJob job_;
};

}  // namespace noisefloor::ui
