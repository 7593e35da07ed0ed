#include "ui/train/train_notices.h"

#include "engine/spec/headline.h"
#include "ui/base/text.h"

namespace noisefloor::ui {

TrainNotices::TrainNotices() : Notices(2) { setObjectName("notices"); }

Message::Button TrainNotices::button(const QString& text, Request request) {
  return {text, [this, request] { Q_EMIT requested(request); }};
}

void TrainNotices::showDraft(const ExperimentDraft& draft) {
  // They stay until the next plan arrives, so that the charts do not jump at every edit.
  if (draft.data() && !draft.plan() && !draft.problem()) return;
  QList<Message> messages;
  for (const auto& known : {draft.data(), draft.prepared()}) {
    for (std::size_t i = 0; known && i < known->remarks.size(); ++i) {
      const Remark& remark = known->remarks[i];
      // The form shows the warning about data.person, as the run's problem.
      if (remark.is_warning && remark.key != "data.person")
        messages.append({Message::Level::hint,
                         qs(remark.text),
                         {button("Review the data…", Request::reviewData)}});
    }
  }
  for (std::size_t i = 0; draft.plan() && i < draft.plan()->notices.size(); ++i)
    messages.append({Message::Level::hint, qs(draft.plan()->notices[i])});
  set("draft", messages);
}

void TrainNotices::clearRun() {
  for (const char* topic : {"run", "pause", "steering"}) set(topic, {});
}

void TrainNotices::showSteering() {
  set("steering", {{Message::Level::hint,
                    "This run is steered, so its ε is no guarantee. It shows what these changes "
                    "would cost if they were fixed in advance.",
                    {}}});
}

void TrainNotices::showBranch(const RunEntry& branch) {
  set("pause", {{Message::Level::hint,
                 QString("The branch waits at step %1: change σ, C or the rate, and go on.")
                     .arg(countText(branch.shared_steps)),
                 {button("Go on", Request::goOn)}}});
}

void TrainNotices::showBudgetReached(double budget, std::int64_t step) {
  set("pause", {{Message::Level::danger,
                 QString("The budget of ε = %1 is spent at step %2.")
                     .arg(numberText(budget), countText(step)),
                 {button("Go on past it", Request::goOn), button("Stop here", Request::stop)}}});
}

void TrainNotices::showBudgetPassed() {
  say(Message::Level::danger,
      "This run has gone past its budget. An export is trained again, within the budget.");
}

void TrainNotices::showEnding(const RunResult& result, const Prepared& data, bool wasPaced,
                              bool mayKeep) {
  using enum Message::Level;
  using enum RunResult::Status;
  const RunPlan& plan = result.plan;
  clearPause();
  if (result.steered && !plan.certificate) {
    QList<Message::Button> buttons{button("Replay as Release", Request::replay)};
    if (mayKeep) buttons.prepend(button("Keep its C and rate", Request::keep));
    set("steering", {{hint,
                      "This run was steered, so its ε is no guarantee. It shows what these changes "
                      "would cost if they were fixed in advance. The next run starts from the "
                      "settings that you had before.",
                      buttons}});
  } else if (result.status == finished && !plan.certificate && !wasPaced && result.seconds < 3) {
    set("steering", {{hint,
                      "That run was too quick to steer.",
                      {button("Run it slowly", Request::runSlowly)}}});
  }
  if (result.lost_steps > 0)
    say(hint, countText(result.lost_steps) + " steps were lost in a crash, and are still counted.");
  if (result.status == stopped) {
    if (plan.is_release())
      say(hint, "A Release run is charged its whole budget, even when it is stopped early.");
    return;
  }
  const bool isNoisy = result.scores && plan.is_release();
  const std::string weakness =
      weakness_of(isNoisy ? **result.scores : as_scores(result.evaluation), data);
  const QList<Message::Button> next{button("See the results", Request::results)};
  if (!weakness.empty()) return add("run", {danger, qs(weakness), next});
  add("run", {success,
              result.is_certified               ? "The model is certified, and ready to export."
              : result.status == budget_reached ? "The run has ended at its budget."
                                                : "The run has finished.",
              next});
}

}  // namespace noisefloor::ui
