#pragma once

#include "engine/export/results.h"
#include "ui/widgets/labels.h"

class QSlider;
class QTableWidget;

namespace noisefloor::ui {

/// The threshold of a model with two classes, and the confusion matrix that follows it.
class ThresholdCard : public Card {
  Q_OBJECT

 public:
  ThresholdCard();

  /// Keeps a reference to `results`.
  void display(const Results& results);
  /// Moves the slider to the nearest threshold that it has, as if it had been dragged there.
  void choose(double threshold);

 Q_SIGNALS:
  void chosen(double threshold);

 private:
  void showCounts(double threshold);

  const Results* results_ = nullptr;
  QSlider* slider_;
  Label* value_;
  Note* meaning_;
  QTableWidget* matrix_;
};

}  // namespace noisefloor::ui
