#include "ui/train/train_page.h"

#include <array>

#include <QProgressBar>

#include "engine/spec/data_description.h"
#include "engine/spec/settings.h"
#include "engine/store/snapshots.h"
#include "ui/base/text.h"
#include "ui/data/data_section.h"
#include "ui/data/import_dialog.h"
#include "ui/train/class_report.h"
#include "ui/train/experiment_form.h"
#include "ui/train/status_strip.h"
#include "ui/train/synthesis_controls.h"
#include "ui/train/timeline.h"
#include "ui/widgets/file_lists.h"

namespace noisefloor::ui {
namespace {

using State = RunController::State;

constexpr const char* noiseKey = "privacy.noise_multiplier";

}  // namespace

TrainPage::TrainPage(const fs::path& workspace, std::function<RunOptions()> options)
    : options_(std::move(options)),
      runs_(workspace),
      panel_(new RunsPanel(runs_)),
      form_(new ExperimentForm(draft_)),
      import_(new ImportDialog(draft_, controller_, this)),
      strip_(new StatusStrip),
      charts_(new TrainCharts),
      classes_(new ClassReport(this)),
      preparation_(new QProgressBar),
      notices_(new TrainNotices),
      timeline_(new Timeline) {
  addWidget(form_);
  addWidget(makeRightSide());
  setStretchFactor(1, 1);
  setChildrenCollapsible(false);

  connect(&controller_, &RunController::progressed, this, [this](const Progress& progress) {
    std::visit([this](const auto& event) { on(event); }, progress);
  });
  connect(&controller_, &RunController::drained, this, &TrainPage::tick);
  connect(&controller_, &RunController::stateChanged, this, &TrainPage::followRunState);
  connect(&runs_, &RunList::changed, this, [this] {
    setPresenting(isPresenting_);
    loadOverlays();
  });
  connect(&draft_, &ExperimentDraft::planned, this, &TrainPage::loadOverlays);
  connect(&overlays_, &RunOverlays::loaded, charts_, &TrainCharts::showOverlays);
  connect(&draft_, &ExperimentDraft::changed, this, [this] { notices_->showDraft(draft_); });
  connect(&draft_, &ExperimentDraft::needsData, this, [this] {
    clear();
    hasData_ = false;
    controller_.load(draft_.experiment(), runs_.folder());
  });
  connect(&draft_, &ExperimentDraft::planned, this, [this] {
    if (!showsRun_ && draft_.plan()) showPlan(*draft_.plan());
  });
  connect(&tracker_, &EpsilonTracker::updated, this, [this] {
    charts_->showEpsilon(tracker_);
    showPrivacy();
  });
  connect(&controller_, &RunController::passedBudget, this, [this] {
    if (shownPlan_) shownPlan_->budget.reset();
    tracker_.passBudget();
    notices_->clearPause();
    notices_->showBudgetPassed();
  });
  connectControls();
}

void TrainPage::connectControls() {
  connect(&form_->dataSection(), &DataSection::wantsReview, this, &TrainPage::reviewData);
  connect(&form_->synthesis(), &SynthesisControls::wantsRun, this, &TrainPage::run);
  connect(&form_->synthesis(), &SynthesisControls::noticed, this,
          [this](const QString& text) { notices_->say(Message::Level::hint, text); });
  connect(&form_->synthesis(), &SynthesisControls::wantsStandIn, this, [this](bool wants) {
    form_->synthesis().useStandIn(wants, options_());
    runs_.refresh();
  });
  connect(&draft_, &ExperimentDraft::edited, this, &TrainPage::steer);
  connect(form_, &ExperimentForm::noiseReleased, this, [this] { steer(noiseKey); });
  connect(notices_, &TrainNotices::requested, this, &TrainPage::handleRequest);
  connect(notices_, &Notices::wantsSetting, this, [this](const std::string& key) {
    key.starts_with("data.") ? handleRequest(TrainNotices::Request::reviewData)
                             : form_->reveal(key);
  });
  connect(timeline_, &Timeline::paceChanged, this, &TrainPage::sendPace);
  connect(timeline_, &Timeline::pointed, charts_, &TrainCharts::pointAt);
  connect(timeline_, &Timeline::wantsBranch, this, &TrainPage::branch);
  connect(charts_, &TrainCharts::wantsOwnData, this, [this] { askToOpenData(false); });
  connect(charts_, &TrainCharts::boundDragged, this, [this](double bound) {
    const Setting& range = experiment_setting("privacy.max_grad_norm");
    if (draft_.experiment().privacy.enabled)
      draft_.set(range.key, std::clamp(bound, range.least, range.most));
  });
}

QWidget* TrainPage::makeRightSide() {
  preparation_->setAccessibleName("Preparing the run");
  preparation_->hide();
  panel_->hide();
  auto* curves = new QWidget;
  auto* rows = new QVBoxLayout(curves);
  rows->setContentsMargins({});
  rows->setSpacing(gap / 2);
  rows->addWidget(charts_, 1);
  rows->addWidget(timeline_);
  auto* split = new QSplitter(Qt::Vertical);
  split->setHandleWidth(gap / 2);
  split->addWidget(curves);
  split->addWidget(panel_);
  split->setStretchFactor(0, 1);
  split->setCollapsible(0, false);
  auto* right = new QWidget;
  auto* column = new QVBoxLayout(right);
  column->setContentsMargins(0, gap, gap, 0);
  column->setSpacing(gap);
  for (QWidget* widget : std::initializer_list<QWidget*>{strip_, preparation_, notices_})
    column->addWidget(widget);
  column->addWidget(split, 1);
  return right;
}

// These widgets refer to the draft and to the list of runs, so they are deleted before those
// members.
TrainPage::~TrainPage() {
  delete panel_;
  delete import_;
  delete form_;
}

void TrainPage::setPresenting(bool isPresenting) {
  isPresenting_ = isPresenting;
  panel_->setVisible(!isPresenting && runs_.rowCount() > 0);
}

void TrainPage::handleRequest(TrainNotices::Request request) {
  using enum TrainNotices::Request;
  if (request == goOn) controller_.resume();
  if (request == stop) controller_.stop();
  if (request == results) Q_EMIT wantsResults();
  if (request == replay)
    Q_EMIT panel_->requested(RunsPanel::Request::replay, std::string(shownId_));
  if (request == keep) {
    for (const auto& [key, value] : steered_) draft_.set(key, value);
  }
  if (request == reviewData && !controller_.isActive()) this->reviewData({});
  if (request == runSlowly) {
    timeline_->slowDown();
    run();
  }
}

void TrainPage::reviewData(const QString& path) {
  if (!path.isEmpty()) noteRecentFile(path);
  // With a stand-in, the dialog would show that table and not the file.
  if (!path.isEmpty() || draft_.experiment().data.stand_in.empty()) import_->review(path);
}

void TrainPage::askToOpenData(bool wantsFolder) { form_->dataSection().askToOpen(wantsFolder); }

void TrainPage::open(const Experiment& experiment) {
  clear();
  hideBranchParents();
  form_->revert();
  draft_.replace(experiment);
}

void TrainPage::useModelFile(const QString& path) {
  if (!draft_.isRunning()) form_->useModelFile(path);
}

bool TrainPage::commit() { return form_->commit(); }

void TrainPage::run() { controller_.isActive() ? controller_.resume() : start(false); }

void TrainPage::step() { controller_.isActive() ? controller_.step() : start(true); }

void TrainPage::start(bool oneStep) {
  if (!commit()) return;
  hideBranchParents();
  prepareToRun();
  controller_.start(draft_.experiment(), options_(), oneStep);
  sendPace();
}

void TrainPage::resumeStored(const std::string& id) {
  prepareToRun();
  controller_.resumeStored(id, options_());
  sendPace();
}

void TrainPage::branch(std::int64_t step) {
  prepareToRun();
  runs_.setTicked(branchParents_.emplace_back(shownId_), true);
  controller_.branch(shownId_, step, options_());
}

void TrainPage::hideBranchParents() {
  for (const std::string& id : std::exchange(branchParents_, {})) runs_.setTicked(id, false);
}

void TrainPage::prepareToRun() {
  notices_->clearRun();
  hasData_ = hasFailed_ = false;
  sinceStart_.start();
  panel_->showNewest();
}

void TrainPage::sendPace() {
  const std::optional<RunPlan>& plan = shownPlan_ ? shownPlan_ : draft_.plan();
  const auto steps = static_cast<double>(plan ? std::max<std::int64_t>(plan->steps, 1) : 100);
  controller_.steer({.measure_clipping_angle = measuresTurn_,
                     .seconds_per_step = timeline_->paceSeconds() / steps});
}

void TrainPage::followRunState() {
  draft_.setRunning(controller_.isActive());
  panel_->setIdle(!controller_.isActive());
  const bool hasLeftBudget = std::exchange(wasAtBudget_, false) && !controller_.isAtBudget();
  if (hasLeftBudget || controller_.state() != State::paused) notices_->clearPause();
  showSnapshots();
  runs_.refresh();
}

void TrainPage::showSnapshots() try {
  const bool mayBranch =
      showsRun_ && (controller_.state() == State::idle || controller_.state() == State::paused);
  timeline_->setSnapshots(mayBranch ? snapshot_steps(Workspace(runs_.folder()), shownId_)
                                    : std::vector<std::int64_t>());
} catch (const std::exception& error) {
  notices_->say(Message::Level::danger, error.what());
}

void TrainPage::loadOverlays() {
  if (!draft_.data() || draft_.data()->identity.fingerprint.empty()) return;
  std::vector<RunEntry> runs = runs_.overlaid(draft_.data()->identity.fingerprint);
  std::erase_if(runs, [&](const RunEntry& run) { return showsRun_ && run.id == shownId_; });
  overlays_.load(runs_.folder(), std::move(runs));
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

void TrainPage::steer(const std::string& key) {
  const Experiment experiment = draft_.complete();
  if (hasFailed_) clear();
  if (key == "privacy.max_grad_norm" && showsRun_ && std::isfinite(last_.max_grad_norm)) {
    charts_->showBound(experiment.privacy.max_grad_norm);
  }
  // A branch has the settings of the run on the charts, which the form may no longer show.
  if (!controller_.isActive()) return timeline_->setSnapshots({});
  if (key == noiseKey && experiment.privacy.noise_multiplier) {
    // Privacy that is spent cannot be taken back, so a σ that is being dragged is only forecast.
    if (!form_->isNoiseHeld())
      controller_.steer({.noise_multiplier = experiment.privacy.noise_multiplier});
    tracker_.setNoise(*experiment.privacy.noise_multiplier);
  } else if (key == "privacy.max_grad_norm") {
    controller_.steer({.max_grad_norm = experiment.privacy.max_grad_norm});
  } else if (key == "optimizer.learning_rate") {
    controller_.steer({.learning_rate = experiment.optimizer.learning_rate});
  }
}

void TrainPage::showDiagnostic(TrainCharts::Diagnostic diagnostic) {
  charts_->showDiagnostic(diagnostic);
  measuresTurn_ = diagnostic == TrainCharts::Diagnostic::turn;
  sendPace();
}

void TrainPage::showClassReport() {
  classes_->show();
  classes_->raise();
}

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

void TrainPage::tick() {
  // The bar appears only after half a second, because showing it briefly would make the charts
  // jump.
  preparation_->setVisible(controller_.state() == State::starting && sinceStart_.hasExpired(500));
  showTime();
  if (form_->isNoiseHeld() && controller_.state() == State::running) steer(noiseKey);
  tracker_.poll();
  charts_->refresh();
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
  if (controller_.state() == State::starting) clear();
  hasFailed_ = true;
  if (showsRun_) tracker_.end();
  notices_->say(Message::Level::danger, "The run failed: " + qs(failure.message));
}

}  // namespace noisefloor::ui
