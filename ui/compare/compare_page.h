#pragma once

#include <QSplitter>

#include "ui/compare/sweep_form.h"
#include "ui/compare/sweep_queue.h"
#include "ui/experiment/experiment_draft.h"
#include "ui/runs/run_list.h"
#include "ui/widgets/notices.h"
#include "ui/widgets/page_commands.h"

class QComboBox;
class QProgressBar;
class QPushButton;

namespace noisefloor::ui {

class Label;

/// Starts sweeps of the Train page's experiment, and draws the chosen sweep as its results arrive.
class ComparePage : public QSplitter {
  Q_OBJECT

 public:
  ComparePage(const ExperimentDraft& draft, RunList& runs, std::function<RunOptions()> options);

  const SweepOutcome& outcome() const { return outcome_; }
  bool isSweeping() const { return !queue_.isEmpty(); }
  PageCommands commands();

 Q_SIGNALS:
  void commandsChanged();
  void runChosen(const std::string& id);
  void experimentChosen(const noisefloor::Experiment& experiment);

 protected:
  void showEvent(QShowEvent* event) override;

 private:
  QWidget* makeStrip();
  void begin(const SweepForm::Make& make);
  /// Reads the sweeps and the chosen one's outcome, off the window's thread.
  void reload();
  const Sweep* chosen() const;
  void draw();
  void showFailure(const QString& message);
  void displayState();

  const ExperimentDraft& draft_;
  RunList& runs_;
  std::function<RunOptions()> options_;
  SweepQueue queue_;
  std::vector<Sweep> sweeps_;
  std::string chosenId_;
  SweepOutcome outcome_;
  std::string drawnKey_;  ///< Identifies the outcome on the charts, to skip needless redraws.

  SweepForm* form_;
  CompareCharts* charts_;
  QComboBox* choice_ = nullptr;
  Label* state_ = nullptr;
  QProgressBar* progress_ = nullptr;
  QPushButton* toggle_ = nullptr;
  QPushButton* use_ = nullptr;
  QPushButton* delete_ = nullptr;
  QWidget* strip_ = nullptr;
  Notices* failure_;
  LatestJob job_;
};

}  // namespace noisefloor::ui
