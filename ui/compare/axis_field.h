#pragma once

#include <QWidget>

#include "engine/runs/sweeps/sweep_axes.h"

class QComboBox;
class QLineEdit;

namespace noisefloor::ui {

class Note;

/// One axis of a sweep: a choice of any setting, and its values.
class AxisField : public QWidget {
  Q_OBJECT

 public:
  /// `number` counts the axes from 1. An empty `key` leaves this one unused.
  AxisField(int number, std::string key);

  /// Offers the settings that apply to this experiment, which has its defaults filled in. Until the
  /// user types values, it shows some around the experiment's own.
  void startFrom(const Experiment& complete, std::shared_ptr<const DataSummary> data);

  /// Nothing if it is unused. Refuses wrong values, and also explains them beside the field.
  std::optional<SweepAxis> axis();

 private:
  void listSettings();
  void suggestValues();

  std::string key_;
  Experiment experiment_;
  std::shared_ptr<const DataSummary> data_;
  QComboBox* setting_;
  QLineEdit* values_;
  Note* problem_;
};

}  // namespace noisefloor::ui
