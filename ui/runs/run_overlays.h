#pragma once

#include <QList>
#include <QPointF>

#include "engine/store/run_records.h"
#include "ui/base/latest_job.h"

namespace noisefloor::ui {

/// The score that suits the task: the perplexity, the RMSE, the AUC of a rare outcome, or the
/// accuracy in percent.
inline double chartedScore(const Evaluation& test) {
  return test.has_rare_outcome()        ? test.auc
         : !std::isnan(test.perplexity) ? test.perplexity
         : std::isnan(test.accuracy)    ? test.rmse
                                        : 100 * test.accuracy;
}

/// A stored run's curves, to draw beside the one on show.
struct Overlay {
  QString name;
  QList<QPointF> loss;
  QList<QPointF> quality;
  QList<QPointF> epsilon;
};

/// Reads overlays off the window's thread.
class RunOverlays : public QObject {
  Q_OBJECT

 public:
  static constexpr std::size_t most = 8;

  /// Does nothing if the runs are those of the last call, with the same steps, status and names.
  void load(const fs::path& workspace, std::vector<RunEntry> runs);

 Q_SIGNALS:
  void loaded(const QList<noisefloor::ui::Overlay>& overlays);

 private:
  std::string requestedKey_;
  LatestJob job_;
};

}  // namespace noisefloor::ui
