#pragma once

#include <QElapsedTimer>
#include <QSplitter>

#include "ui/experiment/experiment_draft.h"
#include "ui/experiment/run_controller.h"
#include "ui/runs/runs_panel.h"
#include "ui/train/epsilon_tracker.h"
#include "ui/train/train_charts.h"
#include "ui/train/train_notices.h"

class QProgressBar;

namespace noisefloor::ui {

class ClassReport;
class ExperimentForm;
class ImportDialog;
class StatusStrip;
class Timeline;

/// The Train page: the experiment's form, the budget gauge and the charts, and the current run.
class TrainPage : public QSplitter {
  Q_OBJECT

 public:
  /// `options` gives the device for the next run.
  TrainPage(const fs::path& workspace, std::function<RunOptions()> options);
  ~TrainPage() override;
  TrainPage(const TrainPage&) = delete;
  TrainPage& operator=(const TrainPage&) = delete;

  ExperimentDraft& draft() { return draft_; }
  RunList& runs() { return runs_; }
  RunsPanel& runsPanel() { return *panel_; }
  RunController& controller() { return controller_; }
  const EpsilonTracker& tracker() const { return tracker_; }
  /// The last run that ended, or that was opened.
  const std::optional<RunResult>& result() const { return result_; }

  void open(const Experiment& experiment);
  /// Makes a .pt2 file the model.
  void useModelFile(const QString& path);
  /// Opens the import dialog on the file or folder at `path`, or else on the draft's data.
  void reviewData(const QString& path);
  void askToOpenData(bool wantsFolder);
  /// Applies text that is still being typed. Returns false if a field holds an invalid value.
  bool commit();

  /// Starts a run, or goes on with a paused one.
  void run();
  /// Takes one step, of a new run if none is going.
  void step();

  /// Draw a stored run, or resume one.
  void showStored(const StoredRun& run);
  void resumeStored(const std::string& id);

  void showDiagnostic(TrainCharts::Diagnostic diagnostic);
  void showClassReport();
  TrainNotices& notices() { return *notices_; }
  /// Hides the runs table, or shows it again.
  void setPresenting(bool isPresenting);

 Q_SIGNALS:
  void resultChanged();
  void wantsResults();

 private:
  void start(bool oneStep);
  QWidget* makeRightSide();
  void prepareToRun();
  void followRunState();
  void loadOverlays();
  void pinBaseline(const RunResult& result);
  void connectControls();
  void handleRequest(TrainNotices::Request request);
  void branch(std::int64_t step);
  void hideBranchParents();
  void steer(const std::string& key);
  Steering pace() const;
  void sendPace() { controller_.steer(pace()); }
  void showSnapshots();
  /// Takes the last run, or the last forecast, off the page.
  void clear();
  void showPlan(const RunPlan& plan, const StoredRun* earlier = nullptr,
                const DataSummary* prepared = nullptr);
  void showStep(const StepReport& report);
  void showQuality(const Evaluation& evaluation);
  void showPrivacy();
  void showTime();
  void tick();

  void on(const Activity& activity);
  void on(const DataReady& ready);
  void on(const Started& started);
  void on(const StepReport& report);
  void on(const Evaluation& evaluation);
  void on(const Paused& paused);
  void on(const Notice& notice);
  void on(const RunResult& result);
  void on(const Failure& failure);
  void on(const auto& /*other*/) {}

  std::function<RunOptions()> options_;
  ExperimentDraft draft_;
  RunController controller_;
  EpsilonTracker tracker_;
  RunList runs_;
  RunOverlays overlays_;
  RunsPanel* panel_;
  ExperimentForm* form_;
  ImportDialog* import_;
  StatusStrip* strip_;
  TrainCharts* charts_;
  ClassReport* classes_;
  QProgressBar* preparation_;
  TrainNotices* notices_;
  Timeline* timeline_;

  std::optional<RunPlan> shownPlan_;
  std::string shownId_;
  Prepared shownData_;
  std::optional<RunResult> result_;
  std::map<std::string, Json> steered_;     ///< The C and the rate that the last run ended with.
  std::vector<std::string> branchParents_;  ///< The runs that branching has put on the charts.
  StepReport last_;
  QElapsedTimer sinceStart_;
  bool showsRun_ = false;  ///< Whether the charts show a run, and not the draft's forecast.
  bool hasData_ = false;   ///< Whether the current job has read its data.
  bool hasFailed_ = false;
  bool measuresTurn_ = false;
  bool isPresenting_ = false;
  bool wasAtBudget_ = false;
};

}  // namespace noisefloor::ui
