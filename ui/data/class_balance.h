#pragma once

#include "engine/spec/data_summary.h"
#include "ui/widgets/labels.h"

namespace noisefloor::ui {

/// A bar for each class's share of the held-out records, the commonest first.
class ClassBalance : public Card {
 public:
  ClassBalance();

  void display(const DataSummary* data);

 protected:
  void paintEvent(QPaintEvent* event) override;

 private:
  QList<std::pair<QString, double>> shares_;
};

}  // namespace noisefloor::ui
