#include <array>

#include <QProgressBar>

#include "engine/spec/data_description.h"
#include "ui/base/text.h"
#include "ui/data/data_section.h"
#include "ui/train/class_report.h"
#include "ui/train/experiment_form.h"
#include "ui/train/status_strip.h"
#include "ui/train/timeline.h"
#include "ui/train/train_page.h"

// How the Train page shows a forecast, a run's progress, or a stored run.
namespace noisefloor::ui {

void TrainPage::clear() {
  showsRun_ = hasFailed_ = false;
  shownPlan_.reset();
  notices_->clearRun();
  showSnapshots();
  tracker_.begin({});
  charts_->clear();
  strip_->clear();
}

void TrainPage::showPlan(const RunPlan& plan, const StoredRun* earlier,
                         const DataSummary* prepared) {
  const DataSummary* data = earlier != nullptr    ? &earlier->data
                            : prepared != nullptr ? prepared
                                                  : draft_.prepared().get();
  const std::string task = data != nullptr ? data->task() : "";
  shownData_ = data != nullptr ? data->prepared() : Prepared();
  shownPlan_ = plan;
  last_ = {};
  charts_->begin(plan, task, showsRun_);
  strip_->showQuality("–", !plan.experiment.data.holds_out() ? "nothing is held out"
                           : task == "regression"            ? "held-out RMSE"
                           : task == "next_token"            ? "held-out perplexity"
                                                             : "held-out accuracy");
  tracker_.begin(plan, earlier != nullptr ? earlier->charged : History());
  if (earlier == nullptr) return;
  for (const StepReport& report : earlier->steps) showStep(report);
  for (const Evaluation& evaluation : earlier->evaluations) charts_->record(evaluation);
  if (!earlier->evaluations.empty()) showQuality(earlier->evaluation);
  last_.step = earlier->entry.steps;
}

void TrainPage::showPrivacy() {
  if (!shownPlan_) return;
  const RunPlan& plan = *shownPlan_;
  form_->showEnding(plan, tracker_.ending());
  // A forecast starts at the cost of the preparation, which is not spent before a run.
  const double spent = !showsRun_ && plan.noise_multiplier > 0 ? 0
                       : showsRun_ && result_                  ? result_->epsilon
                                                               : tracker_.spent();
  strip_->showPrivacy(
      spent, budgetOf(plan).value_or(std::max(tracker_.expected(), spent)), plan.delta(),
      (plan.is_release() ? "Release · " : "") + qs(plan.experiment.privacy.accountant).toUpper());
}

void TrainPage::showTime() {
  using State = RunController::State;
  const State state = controller_.state();
  if (state == State::starting) return strip_->showTime("Starting", {});
  if (hasFailed_) return strip_->showTime("Failed", "see the notice below");
  if (!shownPlan_) return strip_->showTime("–", {});
  const QString steps =
      QString("step %1 of %2").arg(countText(last_.step), countText(shownPlan_->steps));
  if (state == State::running) {
    const double stepSeconds =
        std::max(last_.seconds / static_cast<double>(last_.step),
                 timeline_->paceSeconds() / static_cast<double>(shownPlan_->steps));
    const double left = stepSeconds * static_cast<double>(shownPlan_->steps - last_.step);
    strip_->showTime(last_.step > 0 ? qs(format_duration(left)) + " left" : "Running", steps);
  } else if (state != State::idle) {
    strip_->showTime(state == State::paused ? "Paused" : "Stopping", steps);
  } else if (showsRun_ && result_) {
    constexpr std::array endings{"Finished", "At the budget", "Stopped", "Failed"};
    strip_->showTime(endings.at(static_cast<std::size_t>(result_->status)),
                     countText(last_.step) + " steps in " + qs(format_duration(result_->seconds)));
  } else {
    strip_->showTime(showsRun_ ? "Unfinished" : "Ready", steps);
  }
}

/// Pins a baseline run, and unpins any earlier baseline of the same kind on the same data.
void TrainPage::pinBaseline(const RunResult& result) {
  try {
    const Workspace workspace(runs_.folder());
    const RunEntry fresh = workspace.run(result.id, false).entry;
    for (const RunEntry& run : runs_.entries()) {
      if (run.is_pinned && run.mode == fresh.mode && run.fingerprint == fresh.fingerprint)
        workspace.pin(run.id, false);
    }
    workspace.pin(result.id, true);
  } catch (const std::exception& error) {
    notices_->say(Message::Level::danger, error.what());
  }
}

void TrainPage::showStored(const StoredRun& run) {
  showsRun_ = true;
  shownId_ = run.entry.id;
  result_.reset();
  showPlan(run.plan, &run);
  tracker_.end();
  if (run.entry.has_ended()) result_ = result_of(run);
  if (run.scores && run.plan.is_release()) strip_->showHeadline(**run.scores);
  if (run.entry.has_narrow_guarantee && run.data.protection != Protection::none)
    notices_->say(
        Message::Level::hint,
        "This run is from an earlier version, and its ε covers only one training row. Export "
        "trains it once more.");
  if (result_) notices_->showEnding(*result_, shownData_, true, false);
  showSnapshots();
  panel_->select(shownId_);
  loadOverlays();
  showPrivacy();
  Q_EMIT resultChanged();
}

void TrainPage::on(const Activity& activity) {
  const QString text =
      qs(activity.text) + (activity.fraction > 0 ? " " + percentText(activity.fraction, 0) : "");
  preparation_->setFormat(qs(activity.text));
  preparation_->setValue(qRound(100 * activity.fraction));
  form_->dataSection().showLoading(text);
}

void TrainPage::on(const DataReady& ready) {
  hasData_ = true;
  // A Release run reads the real data, while the form stays with the stand-in.
  const DataSpec& spec = draft_.experiment().data;
  if (spec.stand_in.empty() || ready.summary->name == data_name(spec))
    draft_.setData(ready.summary);
}

void TrainPage::on(const Started& started) {
  showsRun_ = true;
  result_.reset();
  Q_EMIT resultChanged();
  shownId_ = started.id;
  showPlan(started.plan, started.earlier.get(), started.data.get());
  loadOverlays();
  sendPace();
  if (started.earlier && started.earlier->checkpoint)
    draft_.showSettingsOf(*started.earlier->checkpoint);
  if (started.earlier && !started.earlier->entry.parent.empty() &&
      started.earlier->entry.steps == started.earlier->entry.shared_steps &&
      controller_.startsPaused())
    notices_->showBranch(started.earlier->entry);
  if (started.earlier && started.earlier->entry.passed_budget_at > 0) notices_->showBudgetPassed();
  // σ may have been moved while the run was starting.
  if (const auto noise = draft_.complete().privacy.noise_multiplier) tracker_.setNoise(*noise);
}

void TrainPage::on(const StepReport& report) {
  showStep(report);
  tracker_.record(report);
}

void TrainPage::showStep(const StepReport& report) {
  if (report.max_grad_norm != last_.max_grad_norm)
    charts_->showBound(std::isfinite(report.max_grad_norm) ? std::optional(report.max_grad_norm)
                                                           : std::nullopt);
  last_ = report;
  charts_->record(report);
  if (report.steered && report.noise_multiplier > 0 && !shownPlan_->certificate)
    notices_->showSteering();
}

void TrainPage::on(const Evaluation& evaluation) {
  charts_->record(evaluation);
  showQuality(evaluation);
}

void TrainPage::showQuality(const Evaluation& evaluation) {
  classes_->display(evaluation, shownData_.classes);
  strip_->showHeadline(as_scores(evaluation));
}

void TrainPage::on(const Paused& /*paused*/) {
  showSnapshots();
  wasAtBudget_ = controller_.isAtBudget();
  if (wasAtBudget_ && shownPlan_->budget)
    notices_->showBudgetReached(shownPlan_->budget->value, last_.step);
}

void TrainPage::on(const Notice& notice) {
  notices_->say(notice.is_danger ? Message::Level::danger : Message::Level::hint, qs(notice.text));
}

void TrainPage::on(const RunResult& result) {
  result_ = result;
  if (result.scores && result.plan.is_release()) strip_->showHeadline(**result.scores);
  steered_ = draft_.steeredSettings();
  notices_->showEnding(result, shownData_, timeline_->paceSeconds() > 0, !steered_.empty());
  if (result.plan.noise_multiplier == 0) pinBaseline(result);
  tracker_.end();
  showPrivacy();
  Q_EMIT resultChanged();
}

void TrainPage::on(const Failure& failure) {
  if (!hasData_) draft_.setDataProblem(failure);
  if (!controller_.isActive()) return;
  if (controller_.state() == RunController::State::starting) clear();
  hasFailed_ = true;
  if (showsRun_) tracker_.end();
  notices_->say(Message::Level::danger, "The run failed: " + qs(failure.message));
}

}  // namespace noisefloor::ui
