#pragma once

#include "engine/export/results.h"
#include "ui/charts/chart_view.h"

namespace noisefloor::ui {

class BarTable;
class Label;

/// Each column's importance, and the curve of the one that is selected.
class EffectsView : public QWidget {
  Q_OBJECT

 public:
  EffectsView();

  /// Keeps a reference to `results`.
  void display(const Results& results);

 private:
  void showEffect(int row);

  const Results* results_ = nullptr;
  BarTable* columns_;
  ChartView* curve_;
  BarTable* categories_;
  QWidget* categoriesCard_;
  Label* categoriesTitle_;
};

}  // namespace noisefloor::ui
