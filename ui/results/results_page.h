#pragma once

#include <QStackedWidget>
#include <QTimer>

#include "engine/export/results.h"
#include "ui/widgets/notices.h"

class QTableWidget;

class QBoxLayout;

namespace noisefloor::ui {

class ComparisonView;
class EffectsView;
class Label;
class Note;
class ScoreCharts;
class ThresholdCard;

/// The Results page: how good the model of a run is, what it has learnt, and its threshold.
class ResultsPage : public QStackedWidget {
  Q_OBJECT

 public:
  explicit ResultsPage(fs::path workspace);
  ~ResultsPage() override;
  ResultsPage(const ResultsPage&) = delete;
  ResultsPage& operator=(const ResultsPage&) = delete;

  /// Shows a run that has ended. With no id, it says how to get one.
  void display(const std::string& id);
  const std::optional<StoredRun>& shownRun() const { return run_; }
  void sayExported(const QString& text);

 Q_SIGNALS:
  void wantsExport(const std::string& id);

 private:
  QWidget* makeHeadline();
  void showRun(const QString& title);
  /// Shows what follows the threshold.
  void showScores();
  void saveThreshold();

  fs::path workspace_;
  std::optional<StoredRun> run_;
  Results results_;
  QTimer saving_;  ///< Runs while the threshold has been moved and is not yet saved.
  Label* placeholder_;
  Label* headline_;
  Label* guess_;
  Note* source_;
  Note* caveat_;
  Notices* weakness_;
  QBoxLayout* side_ = nullptr;
  ThresholdCard* threshold_;
  QTableWidget* scores_;
  ScoreCharts* charts_;
  EffectsView* effects_;
  ComparisonView* comparison_ = nullptr;
};

}  // namespace noisefloor::ui
