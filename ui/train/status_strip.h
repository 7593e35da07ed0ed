#pragma once

#include "engine/spec/run_values.h"
#include "ui/widgets/labels.h"

class QProgressBar;

namespace noisefloor::ui {

/// The budget gauge and a run's headline figures.
class StatusStrip : public Card {
 public:
  StatusStrip();

  void clear();
  /// `limit` is the budget, or what the whole run is expected to cost where there is none.
  void showPrivacy(double spent, double limit, double delta, const QString& accountant);
  void showQuality(const QString& value, const QString& meaning);
  /// The score that suits the task, beside a guess's.
  void showHeadline(const Scores& scores);
  void showTime(const QString& value, const QString& meaning);

 private:
  struct Figure {
    Label* value;
    Label* meaning;
  };
  Figure addFigure(const char* name, const QString& widest);

  Figure epsilon_{};
  Figure quality_{};
  Figure time_{};
  QProgressBar* gauge_;
};

}  // namespace noisefloor::ui
