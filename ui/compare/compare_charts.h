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
    std::size_t across = 2;  ///< The heat map's axes, as indices into sweep_keys.
    std::size_t up = 1;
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
