#include "ui/main_window.h"

#include <QActionGroup>
#include <QApplication>
#include <QBoxLayout>
#include <QCloseEvent>
#include <QFileInfo>
#include <QMenuBar>
#include <QMimeData>
#include <QScreen>
#include <QSettings>
#include <QStackedWidget>
#include <QStatusBar>
#include <QTabBar>

#include "engine/spec/experiment_file.h"
#include "engine/zoo/defaults.h"
#include "ui/base/text.h"
#include "ui/data/predict.h"
#include "ui/help/help_menu.h"
#include "ui/presenter.h"
#include "ui/results/results_page.h"
#include "ui/run_toolbar.h"
#include "ui/runs/export_dialog.h"
#include "ui/selftest_dialog.h"
#include "ui/widgets/dialogs.h"
#include "ui/widgets/file_lists.h"

namespace noisefloor::ui {
namespace {

Theme savedTheme() {
  return static_cast<Theme>(std::clamp(QSettings().value("theme").toInt(), 0, 2));
}

/// Labels take their colours when they are made, so the theme comes before the first page.
TrainPage* makeThemedTrainPage(const fs::path& workspace, std::function<RunOptions()> options) {
  applyTheme(savedTheme());
  return new TrainPage(workspace, std::move(options));
}

/// Menu entries of which one is ticked.
void addChoices(QMenu* menu, const QStringList& names, int chosen,
                const std::function<void(int)>& choose) {
  auto* group = new QActionGroup(menu);
  for (int i = 0; i < names.size(); ++i) {
    QAction* action = group->addAction(menu->addAction(names[i], menu, [=] { choose(i); }));
    action->setCheckable(true);
    action->setChecked(i == chosen);
  }
}

}  // namespace

MainWindow::MainWindow(const fs::path& workspace)
    : train_(makeThemedTrainPage(workspace, [this] { return toolbar_->options(); })),
      results_(new ResultsPage(workspace)),
      plan_(new PlanPage),
      tabs_(new QTabBar),
      toolbar_(new RunToolbar(*train_, tabs_, [this] { return commands(); })),
      compare_(
          new ComparePage(train_->draft(), train_->runs(), [this] { return toolbar_->options(); })),
      learn_(new LearnPage([this] { return train_->draft().experiment(); },
                           [this] { return toolbar_->options(); })),
      document_(*train_, *this) {
  setWindowIcon(QIcon(":/icons/noisefloor.svg"));
  auto* pages = new QStackedWidget;
  pages->addWidget(train_);
  pages->addWidget(results_);
  pages->addWidget(plan_);
  pages->addWidget(compare_);
  pages->addWidget(learn_);
  presenter_ = new Presenter(*this, *pages);
  setCentralWidget(new QWidget);
  auto* column = new QVBoxLayout(centralWidget());
  column->setContentsMargins({});
  column->setSpacing(0);
  column->addWidget(pages, 1);
  column->addWidget(presenter_->strip());
  toolbar_->addActions({presenter_->controlsAction(), presenter_->leaveAction()});
  tabs_->addTab("Train");
  tabs_->addTab("Results");
  tabs_->addTab("Plan");
  tabs_->addTab("Compare");
  tabs_->addTab("Learn");
  tabs_->setObjectName("pages");
  tabs_->setAccessibleName("Pages");
  tabs_->setDrawBase(false);
  addToolBar(toolbar_);
  setAcceptDrops(true);
  statusBar()->setSizeGripEnabled(false);

  addFileMenu();
  addRunMenu();
  addViewMenu();
  fillHelpMenu(menuBar()->addMenu("&Help"), this, [this] {
    return "docs/window.md#" + tabs_->tabText(tabs_->currentIndex()).toLower();
  });

  const auto turnTo = [pages](int shown) {
    // A hidden page has no say in how small the window can be.
    for (int i = 0; i < pages->count(); ++i) {
      const auto policy = i == shown ? QSizePolicy::Expanding : QSizePolicy::Ignored;
      pages->widget(i)->setSizePolicy(policy, policy);
    }
    pages->setCurrentIndex(shown);
  };
  connect(tabs_, &QTabBar::currentChanged, pages, turnTo);
  turnTo(0);
  connect(tabs_, &QTabBar::currentChanged, toolbar_, &RunToolbar::updateActions);
  connect(plan_, &PlanPage::commandsChanged, toolbar_, &RunToolbar::updateActions);
  connect(compare_, &ComparePage::commandsChanged, toolbar_, &RunToolbar::updateActions);
  connect(learn_, &LearnPage::commandsChanged, toolbar_, &RunToolbar::updateActions);
  connect(train_, &TrainPage::wantsResults, this, [this] { showPage(Page::results); });
  connect(plan_, &PlanPage::wantsExperiment, this, [this] { plan_->take(train_->draft()); });
  connect(plan_, &PlanPage::sent, this, &MainWindow::takePlan);
  connect(&train_->controller(), &RunController::stateChanged, this, &MainWindow::followRunState);

  connect(train_, &TrainPage::resultChanged, this, &MainWindow::showResults);
  connect(results_, &ResultsPage::wantsExport, this, &MainWindow::exportRun);

  connect(presenter_->presentAction(), &QAction::toggled, this, [this](bool isPresenting) {
    toolbar_->setPresenting(isPresenting);
    train_->setPresenting(isPresenting);
    learn_->setPresenting(isPresenting);
  });
  connect(learn_, &LearnPage::wantsPresent, presenter_->presentAction(), &QAction::toggle);
  connect(&learn_->lesson(), &LessonCard::stepEntered, this, [this] { showPage(Page::learn); });
  connect(&train_->runsPanel(), &RunsPanel::requested, this, &MainWindow::handleRequest);
  connect(&train_->runsPanel(), &RunsPanel::wantsExport, this, &MainWindow::exportRun);
  connect(compare_, &ComparePage::runChosen, this,
          [this](const std::string& id) { handleRequest(RunsPanel::Request::open, id); });
  connect(compare_, &ComparePage::experimentChosen, this, [this](const Experiment& experiment) {
    if (mayReplaceExperiment()) document_.adopt(experiment);
  });

  const QSettings settings;
  resize(QSize(1280, 720).boundedTo(screen()->availableSize() - QSize(0, 4 * gap)));
  restoreGeometry(settings.value("geometry").toByteArray());
  train_->restoreState(settings.value("trainSplit").toByteArray());
  compare_->restoreState(settings.value("compareSplit").toByteArray());
  plan_->restoreState(settings.value("planSplit").toByteArray());
  document_.reset();
  followRunState();
  toolbar_->updateActions();
}

// These pages refer to the Train page, so they are deleted before it.
MainWindow::~MainWindow() {
  presenter_->presentAction()->setChecked(false);
  disconnect(tabs_, nullptr, nullptr, nullptr);
  for (QObject* page : std::initializer_list<QObject*>{compare_, learn_, plan_})
    page->disconnect(toolbar_);
  showPage(Page::train);
  delete compare_;
  delete learn_;
}

void MainWindow::showPage(Page page) { tabs_->setCurrentIndex(static_cast<int>(page)); }

void MainWindow::run() {
  showPage(Page::train);
  train_->run();
}

PageCommands MainWindow::commands() {
  using enum RunController::State;
  const auto page = static_cast<Page>(tabs_->currentIndex());
  if (page == Page::compare) return compare_->commands();
  if (page == Page::learn) return learn_->commands();
  RunController& controller = train_->controller();
  const auto state = controller.state();
  PageCommands commands{.whatRunDoes = controller.isAtBudget() ? "Go on past the budget"
                                       : state == paused       ? "Go on with the run"
                                                               : "Train the experiment",
                        .isRunPrimary = page == Page::train};
  if (page == Page::plan && state == idle) {
    commands.whatRunDoes = "Train the experiment with this plan";
    if (plan_->canSend()) {
      commands.run = [this] {
        if (takePlan(plan_->result()->solved)) run();
      };
    }
    return commands;
  }
  if (state == idle || state == paused) commands.run = [this] { run(); };
  if (state == running) commands.pause = [&] { controller.pause(); };
  if (state != idle && state != stopping) commands.stop = [&] { controller.stop(); };
  if (state == idle || state == paused || state == running) {
    commands.step = [this] {
      showPage(Page::train);
      train_->step();
    };
  }
  return commands;
}

void MainWindow::addFileMenu() {
  QMenu* menu = menuBar()->addMenu("&File");
  idleActions_ << menu->addAction("&New experiment", QKeySequence::New, this, [this] {
    if (mayReplaceExperiment()) document_.reset();
  });
  idleActions_ << menu->addAction("&Open experiment…", QKeySequence::Open, this, [this] {
    if (mayReplaceExperiment()) document_.askToOpen();
  });
  const auto open = [this](const QString& path) { openPath(path); };
  idleActions_ << addRecentFiles(menu, open) << addExamples(menu, open);
  menu->addAction("&Save experiment", QKeySequence::Save, this, [this] { document_.save(); });
  menu->addAction("Save experiment &as…", Qt::CTRL | Qt::SHIFT | Qt::Key_S, this,
                  [this] { document_.saveAs(); });
  menu->addSeparator();
  idleActions_ << menu->addAction("Open &data file…", Qt::CTRL | Qt::Key_D, this,
                                  [this] { train_->askToOpenData(false); });
  idleActions_ << menu->addAction("Open data &folder…", this,
                                  [this] { train_->askToOpenData(true); });
  menu->addSeparator();
  for (const bool wantsFolder : {false, true}) {
    idleActions_ << menu->addAction(
        wantsFolder ? "Pred&ict for a folder…" : "&Predict for a file…", this, [this, wantsFolder] {
          askToPredict(this, results_->shownRun(), wantsFolder, toolbar_->options());
        });
    idleActions_.back()->setObjectName(wantsFolder ? "predict folder" : "predict");
  }
  export_ = menu->addAction("&Export model…", Qt::CTRL | Qt::Key_E, this,
                            [this] { exportRun(std::string(train_->result()->id)); });
  export_->setObjectName("export model");
  menu->addSeparator();
  menu->addActions({learn_->openAction(), learn_->saveAction()});
  menu->addSeparator();
  menu->addAction("&Quit", Qt::CTRL | Qt::Key_Q, this, &QWidget::close);
}

void MainWindow::exportRun(const std::string& id) {
  const auto [folder, exported] = askToExport(this, id, toolbar_->options());
  train_->runs().refresh();
  // If a Release run was trained for the export, its threshold is the one that the user may set.
  if (!exported.empty() && exported != id) results_->display(exported);
  if (!folder.isEmpty()) {
    const QString text = "The model and its report are in " + folder;
    train_->notices().say(Message::Level::success, text);
    results_->sayExported(text);
  }
}

void MainWindow::addRunMenu() {
  using Kind = ExperimentDraft::Kind;
  QMenu* menu = menuBar()->addMenu("&Run");
  menu->addActions(toolbar_->runActions());
  menu->addSeparator();
  menu->addAction(toolbar_->ledgerAction());
  menu->addSeparator();
  for (const auto& [text, kind] : {std::pair("Run with &no privacy", Kind::plain),
                                   {"Run with &clipping and no noise", Kind::clipping}}) {
    idleActions_ << menu->addAction(text, this, [this, chosen = kind] {
      train_->draft().setKind(chosen);
      run();
    });
    idleActions_.back()->setObjectName(kind == Kind::plain ? "run plain" : "run clipping");
  }
  menu->addSeparator();
  idleActions_ << menu->addAction("Test the &device…", this,
                                  [this] { testDevice(this, toolbar_->options().device); });
  idleActions_.back()->setObjectName("selftest");
}

void MainWindow::addViewMenu() {
  QMenu* menu = menuBar()->addMenu("&View");
  for (int i = 0; i < tabs_->count(); ++i) {
    // The window has these too, so that their keys work while the menus are hidden.
    addAction(menu->addAction(tabs_->tabText(i), QKeySequence(QString("Ctrl+%1").arg(i + 1)), this,
                              [this, i] { tabs_->setCurrentIndex(i); }));
  }
  menu->addAction(presenter_->presentAction());
  static constexpr std::array sizes{0.9, 1.0, 1.15, 1.3, 1.5};
  const int size = std::clamp(QSettings().value("textSize", 1).toInt(), 0, 4);
  presenter_->setTextSize(sizes.at(size));
  QMenu* textSize = menu->addMenu("&Text size");
  textSize->setObjectName("text size");
  addChoices(textSize, {"90%", "100%", "115%", "130%", "150%"}, size, [this](int i) {
    QSettings().setValue("textSize", i);
    presenter_->setTextSize(sizes.at(i));
  });
  menu->addSeparator();
  addChoices(menu, {"&Gradient norms", "Gradient norms by la&yer", "Turn by &clipping"}, 0,
             [this](int i) { train_->showDiagnostic(static_cast<TrainCharts::Diagnostic>(i)); });
  menu->addSeparator();
  menu->addAction("&Accuracy by class…", Qt::CTRL | Qt::Key_M, train_, &TrainPage::showClassReport)
      ->setObjectName("class report");
  menu->addSeparator();
  addChoices(menu, {"&System theme", "&Light theme", "&Dark theme"}, static_cast<int>(savedTheme()),
             [](int i) {
               QSettings().setValue("theme", i);
               applyTheme(savedTheme());
             });
}

bool MainWindow::takePlan(const PlanQuestion& solved) {
  using Q = PlanQuestion;
  ExperimentDraft& draft = train_->draft();
  const Plan plan = solved.plan();
  const bool wasTaken = reportFailure(this, "The plan was not sent.", [&] {
    // The plan's ε is copied and σ is calibrated from it, so the guarantee holds on data of any
    // size.
    Experiment experiment = draft.experiment();
    experiment.privacy.enabled = true;
    experiment.privacy.noise_multiplier.reset();
    experiment.privacy.target_epsilon = solved.values[Q::epsilon];
    experiment.privacy.delta = solved.values[Q::delta];
    experiment.training.batch_size = plan.batch_size;
    experiment.training.epochs = plan.epochs;
    experiment.training.steps.reset();
    check_experiment(experiment);
    train_->open(experiment);
  });
  if (!wasTaken) return false;
  setWindowModified(true);
  if (draft.data() && draft.data()->train_records != plan.records) {
    train_->notices().say(
        Message::Level::hint,
        QString(
            "The plan was for %1 records and this data has %2, so σ is set again to keep its ε.")
            .arg(countText(plan.records), countText(draft.data()->train_records)));
  }
  showPage(Page::train);
  return true;
}

bool MainWindow::mayReplaceExperiment() {
  showPage(Page::train);
  if (!train_->controller().isActive()) return document_.mayDiscard();
  train_->notices().say(Message::Level::hint, "Stop this run before you open another.");
  return false;
}

void MainWindow::handleRequest(RunsPanel::Request request, const std::string& id) {
  using enum RunsPanel::Request;
  reportFailure(this, "The run was not opened.", [&] {
    const StoredRun stored = Workspace(train_->runs().folder()).run(id);
    const Experiment experiment =
        request == replay  ? as_release(as_steered(stored))
        : request == clone ? as_steered(stored)
                           : with_size_independent_defaults(stored.plan.given, stored.data);
    if (!mayReplaceExperiment()) return;
    document_.adopt(experiment);
    if (request == open) train_->showStored(stored);
    if (request == resume) train_->resumeStored(id);
    if (request == replay) run();
  });
  followRunState();
}

void MainWindow::followRunState() {
  const bool isIdle = !train_->controller().isActive();
  for (QAction* action : idleActions_) action->setEnabled(isIdle);
  export_->setEnabled(isIdle && train_->result().has_value());
  plan_->setCanSend(isIdle);
  if (isIdle && std::exchange(closesWhenIdle_, false)) QTimer::singleShot(0, this, &QWidget::close);
}

void MainWindow::showResults() {
  const std::optional<RunResult>& result = train_->result();
  results_->display(result ? result->id : "");
  // The Train page's charts show nothing of a Release run's private records.
  const bool hasEmptyCharts = result && result->plan.is_release() && result->scores;
  if (hasEmptyCharts && train_->isVisible()) showPage(Page::results);
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
  const QList<QUrl> urls = event->mimeData()->urls();
  if (!train_->controller().isActive() && urls.size() == 1 && urls[0].isLocalFile())
    event->acceptProposedAction();
}

void MainWindow::dropEvent(QDropEvent* event) {
  event->acceptProposedAction();
  // The file opens after the drop returns, because a dialog here would block the program that the
  // file is dragged from.
  QTimer::singleShot(
      0, this, [this, path = event->mimeData()->urls().value(0).toLocalFile()] { openPath(path); });
}

bool MainWindow::openPath(const QString& path) {
  if (classroom::is_lesson_file(path.toStdString())) {
    learn_->openLesson(path);
    return false;
  }
  showPage(Page::train);
  if (is_experiment_file(path.toStdString())) return document_.mayDiscard() && document_.open(path);
  const QFileInfo file(path);
  if (file.suffix().toLower() == "pt2") {
    train_->useModelFile(file.absoluteFilePath());
  } else {
    train_->reviewData(file.absoluteFilePath());
  }
  return false;
}

void MainWindow::closeEvent(QCloseEvent* event) {
  event->ignore();
  if (train_->controller().isActive()) {
    if (closesWhenIdle_ ||
        ask(this, QMessageBox::Question,
            "A run is going. Stop it and quit?\nIts model so far is kept in the workspace.",
            QMessageBox::Yes | QMessageBox::Cancel) != QMessageBox::Yes) {
      return;
    }
    // The run may have ended while the question was up.
    closesWhenIdle_ = true;
    train_->controller().stop();
    return followRunState();
  }
  if (compare_->isSweeping() &&
      ask(this, QMessageBox::Question, "A sweep is going. Stop it and quit?\nIt can be resumed.",
          QMessageBox::Yes | QMessageBox::Cancel) != QMessageBox::Yes)
    return;
  if (!document_.mayDiscard()) return;
  presenter_->presentAction()->setChecked(false);
  QSettings settings;
  settings.setValue("geometry", saveGeometry());
  settings.setValue("trainSplit", train_->saveState());
  settings.setValue("compareSplit", compare_->saveState());
  settings.setValue("planSplit", plan_->saveState());
  event->accept();
}

}  // namespace noisefloor::ui
