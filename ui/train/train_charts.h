#pragma once

#include "engine/spec/progress.h"
#include "ui/charts/chart_view.h"
#include "ui/runs/run_overlays.h"

namespace noisefloor::ui {

class EmptyState;
class EpsilonTracker;

/// The four live charts. One that has nothing to draw is not shown.
class TrainCharts : public QWidget {
  Q_OBJECT

 public:
  /// What the fourth chart shows.
  enum class Diagnostic : std::uint8_t { norms, layers, turn };

  TrainCharts();

  /// Empties the charts, except for the overlaid runs.
  void clear();
  /// Empties the charts for a run of `plan`, or only for its forecast.
  void begin(const RunPlan& plan, const std::string& task, bool isRun);
  void record(const StepReport& report);
  void record(const Evaluation& evaluation);
  void showOverlays(const QList<Overlay>& overlays);
  void showEpsilon(const EpsilonTracker& tracker);
  /// Puts the line for C at `bound`; without one there is no line.
  void showBound(std::optional<double> bound);
  void showDiagnostic(Diagnostic diagnostic);
  /// Draws a line across the charts at `step`, or takes it away.
  void pointAt(std::optional<std::int64_t> step);

  /// Draws what has changed. Each call draws two charts at most, so that no event takes long.
  void refresh();

 Q_SIGNALS:
  void boundDragged(double bound);
  void wantsOwnData();

 private:
  /// How many of a chart's series are the run's own. The overlays come after those.
  std::size_t ownSeries(const ChartView* view) const;
  void arrange();
  void fitSteps();
  void mark(const StepReport& report);
  QList<ChartView*> all() const { return {loss_, quality_, epsilon_, norms_, layers_, turn_}; }

  ChartView* loss_;
  ChartView* quality_;
  ChartView* epsilon_;
  ChartView* norms_;
  ChartView* layers_;
  ChartView* turn_;
  EmptyState* guide_;
  QList<ChartView*> expected_;  ///< The charts that the run is going to fill.
  Diagnostic diagnostic_ = Diagnostic::norms;
  bool isBlind_ = false;  ///< Whether the run shows no score before its end.
  std::optional<std::int64_t> pointedStep_;
  std::optional<std::int64_t> budgetStep_;
  std::size_t overlays_ = 0;
  double plannedSteps_ = 1;
  double overlaidSteps_ = 0;
  StepReport last_;
  bool drawsTopRow_ = false;
};

}  // namespace noisefloor::ui
