#pragma once

#include <optional>
#include <vector>

#include <QWidget>

class QComboBox;
class QPushButton;
class QSlider;

namespace noisefloor::ui {

class Label;

/// The row under the charts: how fast a run goes, and the earlier step to branch from.
class Timeline : public QWidget {
  Q_OBJECT

 public:
  Timeline();

  /// The least time that a whole run takes; 0 at full speed.
  double paceSeconds() const;
  /// Chooses the first pace that leaves time to steer.
  void slowDown();

  /// The steps that a branch can start from. With none, the controls for that are hidden.
  void setSnapshots(std::vector<std::int64_t> steps);

 Q_SIGNALS:
  void paceChanged();
  /// The step that the slider is at, or none once it is hidden.
  void pointed(std::optional<std::int64_t> step);
  void wantsBranch(std::int64_t step);

 private:
  void showStep();

  std::vector<std::int64_t> steps_;
  QComboBox* pace_;
  QWidget* goBack_;
  QSlider* slider_;
  Label* step_;
};

}  // namespace noisefloor::ui
