#include "ui/train/train_page.h"

#include <QProgressBar>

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
  controller_.start(draft_.experiment(), options_(), oneStep, pace());
}

void TrainPage::resumeStored(const std::string& id) {
  prepareToRun();
  controller_.resumeStored(id, options_(), pace());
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

Steering TrainPage::pace() const {
  const std::optional<RunPlan>& plan = shownPlan_ ? shownPlan_ : draft_.plan();
  const auto steps = static_cast<double>(plan ? std::max<std::int64_t>(plan->steps, 1) : 100);
  return {.measure_clipping_angle = measuresTurn_,
          .seconds_per_step = timeline_->paceSeconds() / steps};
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

void TrainPage::tick() {
  // The bar appears only after half a second, because showing it briefly would make the charts
  // jump.
  preparation_->setVisible(controller_.state() == State::starting && sinceStart_.hasExpired(500));
  showTime();
  if (form_->isNoiseHeld() && controller_.state() == State::running) steer(noiseKey);
  tracker_.poll();
  charts_->refresh();
}

}  // namespace noisefloor::ui
