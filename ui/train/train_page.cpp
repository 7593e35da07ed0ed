#include "ui/train/train_page.h"

#include <array>

#include <QProgressBar>
#include <QPushButton>

#include "engine/spec/headline.h"
#include "engine/spec/settings.h"
#include "ui/base/text.h"
#include "ui/data/data_section.h"
#include "ui/data/import_dialog.h"
#include "ui/train/class_report.h"
#include "ui/train/experiment_form.h"
#include "ui/train/status_strip.h"
#include "ui/widgets/file_lists.h"

namespace noisefloor::ui {
namespace {

using State = RunController::State;

constexpr const char* steeredNotice =
    "You steered this run, so ε is what its schedule would have cost had it been planned.";

}  // namespace

TrainPage::TrainPage(const fs::path& workspace)
    : runs_(workspace),
      panel_(new RunsPanel(runs_)),
      form_(new ExperimentForm(draft_)),
      import_(new ImportDialog(draft_, controller_, this)),
      strip_(new StatusStrip),
      charts_(new TrainCharts),
      classes_(new ClassReport(this)),
      preparation_(new QProgressBar),
      failure_(new Note(Ink::error)),
      notices_(new Note(Ink::warning)),
      replay_(new QPushButton("Replay as a Release run")) {
  addWidget(form_);
  addWidget(makeRightSide());
  setStretchFactor(1, 1);
  setChildrenCollapsible(false);

  connect(&controller_, &RunController::progressed, this, [this](const Progress& progress) {
    std::visit([this](const auto& event) { on(event); }, progress);
  });
  connect(&controller_, &RunController::drained, this, &TrainPage::tick);
  connect(&controller_, &RunController::stateChanged, this, &TrainPage::followRunState);
  connect(&runs_, &RunList::changed, this, &TrainPage::loadOverlays);
  connect(&draft_, &ExperimentDraft::planned, this, &TrainPage::loadOverlays);
  connect(&overlays_, &RunOverlays::loaded, charts_, &TrainCharts::showOverlays);
  connect(replay_, &QPushButton::clicked, this,
          [this] { Q_EMIT panel_->requested(RunsPanel::Request::replay, std::string(shownId_)); });
  connect(&draft_, &ExperimentDraft::needsData, this, [this] {
    clear();
    hasData_ = false;
    controller_.load(draft_.experiment());
  });
  connect(&form_->dataSection(), &DataSection::wantsReview, this, &TrainPage::reviewData);
  connect(&draft_, &ExperimentDraft::edited, this, &TrainPage::steer);
  connect(&draft_, &ExperimentDraft::planned, this, [this] {
    if (!showsRun_ && draft_.plan()) showPlan(*draft_.plan());
  });
  connect(&tracker_, &EpsilonTracker::updated, this, [this] {
    charts_->showEpsilon(tracker_);
    showPrivacy();
  });
  connect(charts_, &TrainCharts::boundDragged, this, [this](double bound) {
    const Setting& range = experiment_setting("privacy.max_grad_norm");
    if (draft_.experiment().privacy.enabled)
      draft_.set(range.key, std::clamp(bound, range.least, range.most));
  });
}

QWidget* TrainPage::makeRightSide() {
  preparation_->setAccessibleName("Preparing the run");
  preparation_->hide();
  failure_->setObjectName("failure");
  failure_->setFont(scaledFont(font(), 1));
  notices_->setObjectName("notices");
  replay_->setObjectName("replay");
  replay_->hide();
  auto* messages = new QHBoxLayout;
  messages->addWidget(notices_, 1);
  messages->addWidget(replay_);
  auto* split = new QSplitter(Qt::Vertical);
  split->setHandleWidth(gap / 2);
  split->addWidget(charts_);
  split->addWidget(panel_);
  split->setStretchFactor(0, 1);
  split->setCollapsible(0, false);
  auto* right = new QWidget;
  auto* column = new QVBoxLayout(right);
  column->setContentsMargins(0, gap, gap, 0);
  column->setSpacing(gap);
  for (QWidget* widget : std::initializer_list<QWidget*>{strip_, preparation_, failure_})
    column->addWidget(widget);
  column->addLayout(messages);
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

void TrainPage::addHint(QWidget* hint) {
  qobject_cast<QBoxLayout*>(widget(1)->layout())->insertWidget(0, hint);
}

void TrainPage::reviewData(const QString& path) {
  if (!path.isEmpty()) noteRecentFile(path);
  import_->review(path);
}

void TrainPage::askToOpenData(bool wantsFolder) { form_->dataSection().askToOpen(wantsFolder); }

void TrainPage::open(const Experiment& experiment) {
  clear();
  form_->revert();
  draft_.replace(experiment);
}

bool TrainPage::commit() { return form_->commit(); }

void TrainPage::run(const RunOptions& options) {
  if (controller_.isActive()) return controller_.resume();
  start(options, false);
}

void TrainPage::step(const RunOptions& options) {
  if (controller_.isActive()) return controller_.step();
  start(options, true);
}

void TrainPage::start(const RunOptions& options, bool oneStep) {
  if (!commit()) return;
  prepareToRun();
  controller_.start(draft_.experiment(), options, oneStep);
  controller_.steer({.measure_clipping_angle = measuresTurn_});
}

void TrainPage::resumeStored(const std::string& id, const RunOptions& options) {
  prepareToRun();
  controller_.resumeStored(id, options);
}

void TrainPage::prepareToRun() {
  failure_->say({});
  notices_->say({});
  replay_->hide();
  hasData_ = hasFailed_ = false;
  sinceStart_.start();
  panel_->showNewest();
}

void TrainPage::followRunState() {
  draft_.setRunning(controller_.isActive());
  panel_->setIdle(!controller_.isActive());
  runs_.refresh();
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
    say(error.what());
  }
}

void TrainPage::showStored(const StoredRun& run) {
  showsRun_ = true;
  shownId_ = run.entry.id;
  result_.reset();
  showPlan(run.plan, &run);
  tracker_.end();
  if (run.entry.has_ended()) result_ = result_of(run);
  if (run.scores && run.plan.is_release()) showHeadline(**run.scores);
  if (run.entry.has_narrow_guarantee && run.data.protection != Protection::none)
    say("This run is from an earlier version, and its ε covers only one training row. Export "
        "trains it once more.");
  replay_->setVisible(run.entry.steered && !run.plan.certificate);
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
  if (!controller_.isActive()) return;
  if (key == "privacy.noise_multiplier" && experiment.privacy.noise_multiplier) {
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
  controller_.steer({.measure_clipping_angle = measuresTurn_});
}

void TrainPage::showClassReport() {
  classes_->show();
  classes_->raise();
}

void TrainPage::say(const QString& message) {
  if (!notices_->text().contains(message))
    notices_->say((notices_->text() + '\n' + message).trimmed());
}

void TrainPage::clear() {
  showsRun_ = hasFailed_ = false;
  shownPlan_.reset();
  replay_->hide();
  failure_->say({});
  notices_->say({});
  tracker_.begin({});
  charts_->clear();
  strip_->clear();
}

void TrainPage::showPlan(const RunPlan& plan, const StoredRun* earlier,
                         const DataSummary* prepared) {
  const DataSummary* data = earlier != nullptr    ? &earlier->data
                            : prepared != nullptr ? prepared
                                                  : draft_.prepared().get();
  const bool isRegression = data != nullptr && data->is_regression();
  shownData_ = data != nullptr ? data->prepared() : Prepared();
  shownPlan_ = plan;
  last_ = {};
  charts_->begin(plan, isRegression);
  strip_->showQuality("–", !plan.experiment.data.holds_out() ? "nothing is held out"
                           : isRegression                    ? "held-out RMSE"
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
  // A forecast starts at the cost of the preparation, which is not spent before a run.
  const double spent = !showsRun_ && plan.noise_multiplier > 0 ? 0
                       : showsRun_ && result_                  ? result_->epsilon
                                                               : tracker_.spent();
  strip_->showPrivacy(
      spent, plan.budget ? plan.budget->value : std::max(tracker_.expected(), spent), plan.delta(),
      (plan.is_release() ? "Release · " : "") + qs(plan.experiment.privacy.accountant).toUpper());
}

void TrainPage::showTime() {
  const State state = controller_.state();
  if (state == State::starting) return strip_->showTime("Starting", {});
  if (hasFailed_) return strip_->showTime("Failed", "see the message below");
  if (!shownPlan_) return strip_->showTime("–", {});
  const QString steps =
      QString("step %1 of %2").arg(countText(last_.step), countText(shownPlan_->steps));
  if (state == State::running) {
    const double left = last_.seconds * static_cast<double>(shownPlan_->steps - last_.step) /
                        static_cast<double>(last_.step);
    strip_->showTime(last_.step > 0 ? qs(format_duration(left)) + " left" : "Running", steps);
  } else if (state != State::idle) {
    strip_->showTime(state == State::paused ? "Paused" : "Stopping", steps);
  } else if (showsRun_ && result_) {
    constexpr std::array endings{"Finished", "Budget reached", "Stopped", "Failed"};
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
  draft_.setData(ready.summary);
}

void TrainPage::on(const Started& started) {
  showsRun_ = true;
  result_.reset();
  Q_EMIT resultChanged();
  shownId_ = started.id;
  showPlan(started.plan, started.earlier.get(), started.data.get());
  loadOverlays();
  // σ may have been moved while the run was starting.
  if (started.earlier && started.earlier->checkpoint) {
    tracker_.setNoise(started.earlier->checkpoint->noise_multiplier);
  } else if (const auto& noise = draft_.experiment().privacy.noise_multiplier) {
    tracker_.setNoise(*noise);
  }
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
  if (report.steered && report.noise_multiplier > 0 && !shownPlan_->certificate) say(steeredNotice);
}

void TrainPage::on(const Evaluation& evaluation) {
  charts_->record(evaluation);
  showQuality(evaluation);
}

void TrainPage::showQuality(const Evaluation& evaluation) {
  classes_->display(evaluation, shownData_.classes);
  showHeadline(as_scores(evaluation));
}

void TrainPage::showHeadline(const Scores& scores) {
  const Headline figure = headline_of(scores);
  const QString name = qs(figure.name);
  if (std::isnan(figure.score.value)) {
    if (figure.score.margin > 0) strip_->showQuality("–", name + " too noisy to show");
    return;
  }
  const QStringList parts = qs(score_text(figure.score, figure.is_share())).split(" ± ");
  const QString guess = qs(score_text({figure.guess.value}, figure.is_share()));
  strip_->showQuality(parts[0], (parts.size() > 1 ? QString("noisy %1, ± %2").arg(name, parts[1])
                                                  : "held-out " + name) +
                                    (guess.isEmpty() ? "" : " · a guess: " + guess));
}

void TrainPage::showEnding(const RunResult& result) {
  const bool isNoisy = result.scores && result.plan.is_release();
  const Scores scores = isNoisy ? **result.scores : as_scores(result.evaluation);
  if (isNoisy) showHeadline(scores);
  if (result.status == RunResult::Status::stopped) return;
  if (const std::string weakness = weakness_of(scores, shownData_); !weakness.empty())
    say(qs(weakness));
}

void TrainPage::on(const Notice& notice) { say(qs(notice.text)); }

void TrainPage::on(const RunResult& result) {
  result_ = result;
  if (result.status == RunResult::Status::budget_reached)
    say("The run ended early, because one more step would have cost more than the budget.");
  if (result.plan.is_release() && result.status == RunResult::Status::stopped)
    say("A Release run certifies its whole planned budget, even when it is stopped early.");
  showEnding(result);
  if (result.is_certified) say("File ▸ Export model writes the model with its report.");
  if (result.lost_steps > 0)
    say(countText(result.lost_steps) + " steps were lost in a crash, and are still counted.");
  if (result.plan.noise_multiplier == 0) pinBaseline(result);
  replay_->setVisible(result.steered && !result.plan.certificate);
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
  failure_->say("The run failed: " + qs(failure.message));
}

}  // namespace noisefloor::ui
