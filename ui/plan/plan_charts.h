#pragma once

#include "ui/charts/chart_view.h"
#include "ui/plan/plan_question.h"

namespace noisefloor::ui {

class Label;

/// The Plan page's five charts, and a card that sets the accountants side by side.
class PlanCharts : public QWidget {
 public:
  PlanCharts();

  void display(const PlanAnswer& answer);
  void display(const NearbyPlans& nearby);

 private:
  QWidget* makeAccountantsCard();
  void displayProfile(const PlanAnswer& answer);

  ChartView* overSteps_;
  ChartView* overNoise_;
  ChartView* profile_;
  ChartView* attack_;
  ChartView* map_;
  std::array<Label*, 5> figures_{};
};

/// The false-positive rate that the page's summary of the attack risk quotes.
inline constexpr double quotedFalsePositiveRate = 0.01;

}  // namespace noisefloor::ui
