#pragma once

#include "engine/runs/sweeps/sweep_outcome.h"
#include "ui/charts/chart_view.h"

namespace noisefloor::ui {

class EmptyState;

/// The four charts of a sweep. One that has nothing to draw is not shown.
class CompareCharts : public QWidget {
  Q_OBJECT

 public:
  struct View {
    std::string across = bound_key;  ///< The keys of the heat map's two settings.
    std::string up = noise_key;
    bool byGroup = false;
  };

  CompareCharts();

  /// Returns `view` with the map's real axes, since a sweep may not vary those that were chosen.
  View display(const SweepOutcome& outcome, View view);

 Q_SIGNALS:
  void runChosen(const QString& id);

 private:
  ChartView* tradeOff_;
  ChartView* map_;
  ChartView* breakdown_;
  ChartView* cost_;
  EmptyState* empty_;
};

}  // namespace noisefloor::ui
