#pragma once

#include "ui/experiment/experiment_draft.h"
#include "ui/widgets/notices.h"

namespace noisefloor::ui {

/// What the Train page says about the experiment and its run, with a button for each next step.
class TrainNotices : public Notices {
  Q_OBJECT

 public:
  enum class Request : std::uint8_t { goOn, stop, results, replay, keep, runSlowly, reviewData };

  TrainNotices();

  /// The warnings about the data and the plan. They stay until the draft changes.
  void showDraft(const ExperimentDraft& draft);

  /// Takes away what was said about the last run.
  void clearRun();
  void say(Message::Level level, const QString& text) { add("run", {level, text}); }
  void showSteering();
  void showBranch(const RunEntry& branch);
  void showBudgetReached(double budget, std::int64_t step);
  void showBudgetPassed();
  /// Takes away the two that wait for the user to go on.
  void clearPause() { set("pause", {}); }
  /// `mayKeep` offers to put the C and the rate that the run ended with into the experiment.
  void showEnding(const RunResult& result, const Prepared& data, bool wasPaced, bool mayKeep);

 Q_SIGNALS:
  void requested(noisefloor::ui::TrainNotices::Request request);

 private:
  Message::Button button(const QString& text, Request request);
};

}  // namespace noisefloor::ui
