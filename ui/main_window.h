#pragma once

#include <QMainWindow>

#include "ui/compare/compare_page.h"
#include "ui/experiment_document.h"
#include "ui/learn/learn_page.h"
#include "ui/plan/plan_page.h"

class QTabBar;

namespace noisefloor::ui {

class Presenter;
class ResultsPage;
class RunToolbar;

/// Places the pages, and connects them to each other and to the menus.
class MainWindow : public QMainWindow {
  Q_OBJECT

 public:
  explicit MainWindow(const fs::path& workspace);
  ~MainWindow() override;
  MainWindow(const MainWindow&) = delete;
  MainWindow& operator=(const MainWindow&) = delete;

  TrainPage& trainPage() { return *train_; }
  ComparePage& comparePage() { return *compare_; }
  PlanPage& planPage() { return *plan_; }
  LearnPage& learnPage() { return *learn_; }
  ExperimentDocument& document() { return document_; }

  /// Opens an experiment, a lesson, or data in the import dialog. Returns whether it is ready to
  /// run.
  bool openPath(const QString& path);
  /// As if Run were pressed on the Train page.
  void run();

 protected:
  void dragEnterEvent(QDragEnterEvent* event) override;
  void dropEvent(QDropEvent* event) override;
  void closeEvent(QCloseEvent* event) override;

 private:
  enum class Page : std::uint8_t { train, results, plan, compare, learn };

  void showPage(Page page);
  PageCommands commands();
  void addFileMenu();
  void addRunMenu();
  void exportRun(const std::string& id);
  void addViewMenu();

  bool takePlan(const PlanQuestion& solved);
  /// Goes to the Train page, and asks about unsaved changes. False if a run is going.
  bool mayReplaceExperiment();
  void handleRequest(RunsPanel::Request request, const std::string& id);
  void followRunState();
  void showResults();

  TrainPage* train_;
  ResultsPage* results_;
  PlanPage* plan_;
  QTabBar* tabs_;
  RunToolbar* toolbar_;
  ComparePage* compare_;
  LearnPage* learn_;
  Presenter* presenter_ = nullptr;
  ExperimentDocument document_;
  QList<QAction*> idleActions_;
  QAction* export_ = nullptr;
  bool closesWhenIdle_ = false;
};

}  // namespace noisefloor::ui
