#include "ui/compare/compare_page.h"

#include <QComboBox>
#include <QProgressBar>
#include <QPushButton>

#include "ui/base/text.h"
#include "ui/widgets/dialogs.h"
#include "ui/widgets/labels.h"

namespace noisefloor::ui {
namespace {

struct Reading {
  std::vector<Sweep> sweeps;
  std::string id;
  SweepOutcome outcome;
  QString failure;
};

Reading readSweeps(const fs::path& folder, const std::string& wanted) {
  try {
    const Workspace workspace(folder);
    Reading reading{list_sweeps(workspace)};
    if (reading.sweeps.empty()) return reading;
    const auto found = std::ranges::find(reading.sweeps, wanted, &Sweep::id);
    const Sweep& sweep = found == reading.sweeps.end() ? reading.sweeps[0] : *found;
    reading.id = sweep.id;
    reading.outcome = sweep_outcome(workspace, sweep);
    return reading;
  } catch (const std::exception& error) {
    return {.failure = error.what()};
  }
}

std::string outcomeKey(const Reading& reading) {
  const SweepOutcome& outcome = reading.outcome;
  std::size_t count = outcome.dropped.size() + (outcome.plain ? outcome.plain->runs.size() : 0) +
                      (outcome.clipping ? outcome.clipping->runs.size() : 0);
  for (const SweepOutcome::Point& point : outcome.points) count += point.runs.size();
  double early = 0;
  for (const SweepOutcome::Point& point : outcome.dropped) early += point.epsilon;
  // A better rate can take a point's place without adding a run.
  double scores =
      (outcome.plain ? outcome.plain->score : 0) + (outcome.clipping ? outcome.clipping->score : 0);
  for (const SweepOutcome::Point& point : outcome.points) scores += point.score;
  return fmt::format("{} {} {} {} {}", reading.id, outcome.points.size(), count, early, scores);
}

}  // namespace

ComparePage::ComparePage(const ExperimentDraft& draft, RunList& runs,
                         std::function<RunOptions()> options)
    : draft_(draft),
      runs_(runs),
      options_(std::move(options)),
      form_(new SweepForm),
      charts_(new CompareCharts),
      failure_(new Notices(1)) {
  failure_->setObjectName("sweep.failure");
  auto* right = new QWidget;
  auto* column = new QVBoxLayout(right);
  column->setContentsMargins(0, gap, gap, 0);
  column->setSpacing(gap);
  column->addWidget(strip_ = makeStrip());
  column->addWidget(failure_);
  column->addWidget(charts_, 1);
  addWidget(form_);
  addWidget(right);
  setStretchFactor(1, 1);
  setChildrenCollapsible(false);

  connect(form_, &SweepForm::asked, this, &ComparePage::begin);
  connect(form_, &SweepForm::viewChanged, this, [this] { draw(); });
  connect(charts_, &CompareCharts::runChosen, this,
          [this](const QString& id) { Q_EMIT runChosen(id.toStdString()); });
  connect(&runs_, &RunList::changed, this, [this] {
    if (isVisible()) reload();
  });
  connect(&queue_, &SweepQueue::changed, this, &ComparePage::reload);
  connect(&queue_, &SweepQueue::progressed, this, &ComparePage::displayState);
  connect(&queue_, &SweepQueue::failed, this, &ComparePage::showFailure);
  connect(&draft_, &ExperimentDraft::changed, this, [this] {
    const bool isPrivate = draft_.data() && draft_.data()->protection != Protection::none;
    failure_->set("tuning", {{Message::Level::hint, !isPrivate ? ""
                                                    : draft_.experiment().data.stand_in.empty()
                                                        ? tuning_warning
                                                        : stand_in_note}});
    if (!draft_.data()) return form_->showSubject("Its data is not read yet.");
    const Experiment complete = draft_.complete();
    form_->startFrom(complete, draft_.prepared());
    const std::string model = model_name(complete);
    form_->showSubject(
        qs((model.empty() ? "Your own layers" : model) + " on " + draft_.data()->name));
  });
  displayState();
}

QWidget* ComparePage::makeStrip() {
  auto* strip = new Card;
  auto* grid = new QGridLayout(strip);
  grid->setContentsMargins(gap * 3 / 2, gap, gap * 3 / 2, gap);
  grid->setSpacing(gap);
  grid->addWidget(choice_ = new QComboBox, 0, 0);
  choice_->setObjectName("sweep.choice");
  choice_->setAccessibleName("Sweep");
  choice_->setPlaceholderText("No sweep yet");
  choice_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
  grid->addWidget(progress_ = new QProgressBar, 1, 3, 1, 2);
  progress_->setAccessibleName("Progress of the sweep");
  for (int place = 2;
       const auto& [button, name] :
       {std::pair(&toggle_, "Resume"), {&use_, "Use the best"}, {&delete_, "Delete…"}}) {
    grid->addWidget(*button = new QPushButton(name), 0, place++);
    (*button)->setObjectName("sweep." + QString(name).section(' ', 0, 0).toLower().remove(u'…'));
  }
  use_->setToolTip("Put the best point's settings on the Train page");
  grid->addWidget(state_ = new Label({}, Ink::muted), 1, 0, 1, 3);
  state_->setObjectName("sweep.state");
  state_->setWordWrap(true);
  grid->setColumnStretch(0, 1);

  connect(choice_, &QComboBox::activated, this, [this](int index) {
    chosenId_ = sweeps_.at(index).id;
    reload();
  });
  connect(toggle_, &QPushButton::clicked, this, [this] {
    showFailure({});
    queue_.has(chosenId_) ? queue_.cancel(chosenId_) : queue_.add(chosenId_, options_());
  });
  connect(use_, &QPushButton::clicked, this, [this] {
    if (chosen() != nullptr && outcome_.best() != nullptr)
      Q_EMIT experimentChosen(with_point(chosen()->experiment, outcome_.best()->settings));
  });
  connect(delete_, &QPushButton::clicked, this, [this] {
    const std::string id = chosenId_;
    if (ask(this, QMessageBox::Question, "Delete this sweep and its runs?",
            QMessageBox::Yes | QMessageBox::Cancel) != QMessageBox::Yes)
      return;
    reportFailure(this, "The sweep was not deleted.",
                  [&] { remove_sweep(Workspace(runs_.folder()), id); });
    reload();
  });
  return strip;
}

void ComparePage::showEvent(QShowEvent* event) {
  QSplitter::showEvent(event);
  reload();
}

void ComparePage::begin(const SweepForm::Make& make) {
  showFailure({});
  try {
    if (!draft_.data())
      refuse("{}", draft_.problem() ? draft_.problem()->message : "the data is still being read");
    chosenId_ = store_sweep(Workspace(runs_.folder()), make(draft_.experiment(), *draft_.data()));
    queue_.add(chosenId_, options_());
  } catch (const std::exception& error) {
    showFailure(QString("The sweep was not started: ") + error.what());
  }
}

void ComparePage::reload() {
  const auto work = [folder = runs_.folder(), id = chosenId_](const LatestJob::IsStale&) {
    return readSweeps(folder, id);
  };
  job_.submit(work, [this, asked = chosenId_](const Reading& reading, bool /*isCurrent*/) {
    if (!reading.failure.isEmpty()) return showFailure(reading.failure);
    if (asked != chosenId_) return;
    if (!std::ranges::equal(sweeps_, reading.sweeps, {}, &Sweep::id, &Sweep::id)) {
      choice_->clear();
      for (const Sweep& sweep : reading.sweeps)
        choice_->addItem(QString("%1. %2")
                             .arg(std::ssize(reading.sweeps) - choice_->count())
                             .arg(qs(sweep.title)),
                         qs(sweep.id));
    }
    sweeps_ = reading.sweeps;
    chosenId_ = reading.id;
    choice_->setCurrentIndex(choice_->findData(qs(chosenId_)));
    outcome_ = reading.outcome;
    if (std::exchange(drawnKey_, outcomeKey(reading)) != outcomeKey(reading)) draw();
    displayState();
  });
}

void ComparePage::draw() {
  form_->showView(charts_->display(outcome_, form_->view()), outcome_.axes);
}

void ComparePage::showFailure(const QString& message) {
  failure_->set("failure", {{Message::Level::danger, message}});
}

PageCommands ComparePage::commands() {
  const auto toggle = [this] { toggle_->click(); };
  if (queue_.has(chosenId_)) return {.whatRunDoes = "A sweep is going", .stop = toggle};
  if (toggle_->isEnabled()) return {.whatRunDoes = "Resume this sweep", .run = toggle};
  return {.whatRunDoes = "Map the trade-off", .run = [this] { form_->mapTradeOff(); }};
}

const Sweep* ComparePage::chosen() const {
  const auto found = std::ranges::find(sweeps_, chosenId_, &Sweep::id);
  return found == sweeps_.end() ? nullptr : &*found;
}

void ComparePage::displayState() {
  const Sweep* sweep = chosen();
  const SweepProgress& progress = queue_.progress();
  const bool isQueued = queue_.has(chosenId_);
  const bool isRunning = isQueued && progress.id == chosenId_;
  const std::string status = sweep != nullptr ? sweep->status : "";
  const SweepOutcome::Point* best = outcome_.best();
  QString text =
      isRunning
          ? progress.trials > 0 ? "Running " + qs(progress.describe()) + '.' : "Reading the data…"
      : isQueued             ? "Queued."
      : status == "running"  ? "Another program is running it."
      : status == "stopped"  ? "Stopped; it can be resumed."
      : status == "finished" ? "Finished."
                             : "A sweep trains many runs, and draws them here as they arrive.";
  if (best != nullptr && !isQueued) {
    text += QString(" The best is %1, with %2.")
                .arg(qs(describe_point(best->settings)),
                     outcome_.is_percentage()
                         ? percentText(best->score)
                         : qs(outcome_.score_name()) + ' ' + numberText(best->score, 3));
  }
  state_->setText(text);
  progress_->setValue(qRound(100 * progress.fraction));
  progress_->setVisible(isRunning);
  strip_->setVisible(sweep != nullptr || isQueued);
  toggle_->setText(isQueued ? "Cancel" : "Resume");
  toggle_->setEnabled(isQueued || status == "stopped");
  use_->setEnabled(best != nullptr);
  delete_->setEnabled(sweep != nullptr && !isQueued && status != "running");
  Q_EMIT commandsChanged();
}

}  // namespace noisefloor::ui
