#pragma once

#include "engine/runs/sweeps/sweep_outcome.h"
#include "ui/charts/chart_view.h"

namespace noisefloor::ui {

/// The four charts of a sweep.
class CompareCharts : public QWidget {
  Q_OBJECT

 public:
  struct View {
    std::size_t across = 2;  ///< The heat map's axes, as indices into sweep_keys.
    std::size_t up = 1;
    bool byGroup = false;
  };

  CompareCharts();

  void display(const SweepOutcome& outcome, const View& view);

 Q_SIGNALS:
  void runChosen(const QString& id);

 private:
  ChartView* tradeOff_;
  ChartView* map_;
  ChartView* breakdown_;
  ChartView* cost_;
};

}  // namespace noisefloor::ui
