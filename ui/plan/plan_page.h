#pragma once

#include <QSplitter>
#include <QTimer>

#include "ui/experiment/experiment_draft.h"
#include "ui/plan/plan_question.h"

class QPushButton;

namespace noisefloor::ui {

class Label;
class Note;
class PlanCharts;
class SettingField;

/// The Plan page: solves for one of a run's privacy parameters and shows the attack risk. It needs
/// no data.
class PlanPage : public QSplitter {
  Q_OBJECT

 public:
  PlanPage();

  /// The answer for the current inputs; empty while it is being computed.
  const std::optional<PlanAnswer>& result() const { return result_; }
  bool isSettled() const;

  /// A plan cannot be sent while a run is going.
  void setCanSend(bool canSend);
  bool canSend() const;
  /// Plans the draft's run, and solves for its σ.
  void take(const ExperimentDraft& draft);

 Q_SIGNALS:
  void wantsExperiment();
  void commandsChanged();
  void sent(const noisefloor::ui::PlanQuestion& solved);

 protected:
  void showEvent(QShowEvent* event) override;

 private:
  class Form;
  QWidget* makeSummary();
  void setUnknown(PlanQuestion::Quantity unknown);
  void ask(Effort effort);
  void handleAnswer(const PlanAnswer& answer, bool isCurrent, Effort effort);
  void displaySummary(const PlanAnswer& answer);

  PlanQuestion question_;
  std::optional<PlanAnswer> result_;
  std::array<SettingField*, PlanQuestion::quantityCount> fields_{};
  SettingField* solveFor_ = nullptr;
  Note* taken_ = nullptr;
  QPushButton* send_ = nullptr;
  Label* headline_ = nullptr;
  Label* meaning_ = nullptr;
  Note* length_ = nullptr;
  Note* warning_ = nullptr;
  PlanCharts* charts_;
  bool canSend_ = true;
  bool wasAsked_ = false;
  QTimer debounce_;
  LatestJob answerJob_;
  LatestJob nearbyJob_;
};

}  // namespace noisefloor::ui
