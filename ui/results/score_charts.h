#pragma once

#include "engine/export/results.h"
#include "ui/charts/chart_view.h"
#include "ui/results/bar_table.h"

class QBoxLayout;

namespace noisefloor::ui {

class EmptyState;

/// The charts of a model's held-out scores: ROC, precision against recall and calibration for two
/// classes, the confusion matrix and each class's accuracy for more, and predicted against true for
/// regression.
class ScoreCharts : public QWidget {
  Q_OBJECT

 public:
  ScoreCharts();

  /// The accuracy by class goes into `side` if the confusion matrix needs the room.
  void display(const Results& results, QBoxLayout& side);
  /// Marks the threshold on the three charts for two classes.
  void showThreshold(const RiskHistogram& risks, double threshold);

 Q_SIGNALS:
  void thresholdDragged(double threshold);

 private:
  void showCurves(const Scores& scores);

  ChartView* roc_;
  ChartView* precision_;
  ChartView* calibration_;
  ChartView* matrix_;
  BarTable* classes_;
  QWidget* classCard_;
  EmptyState* perplexity_;  ///< A language model has no chart, so this says what its scores mean.
};

}  // namespace noisefloor::ui
