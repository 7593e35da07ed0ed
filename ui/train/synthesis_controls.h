#pragma once

#include <QWidget>

#include "ui/experiment/experiment_draft.h"

class QCheckBox;
class QPushButton;

namespace noisefloor::ui {

class Note;

/// The form's row for a table's synthetic twin: making one to share, and tuning on one.
class SynthesisControls : public QWidget {
  Q_OBJECT

 public:
  explicit SynthesisControls(ExperimentDraft& draft);

  void display();
  /// Makes a stand-in and has the draft read it, or else returns the draft to the real data.
  void useStandIn(bool uses, const RunOptions& options);

 Q_SIGNALS:
  void wantsRun();
  void noticed(const QString& text);
  void wantsStandIn(bool wants);

 private:
  void switchTask();

  ExperimentDraft& draft_;
  std::optional<Experiment> beforeSynthesis_;
  QPushButton* synthesize_;
  QCheckBox* standIn_;
  Note* note_;
};

}  // namespace noisefloor::ui
