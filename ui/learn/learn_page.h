#pragma once

#include "ui/learn/lesson_card.h"
#include "ui/learn/scene_runner.h"
#include "ui/learn/scene_widget.h"
#include "ui/widgets/page_commands.h"

class QProgressBar;
class QStackedWidget;

namespace noisefloor::ui {

class EmptyState;
class SceneForm;

/// The Learn page: interactive views that the real engine computes, their controls, and lessons
/// that set those controls.
class LearnPage : public QWidget {
  Q_OBJECT

 public:
  /// The attacks run on `experiment()`, unless a lesson has its own, and take their device from
  /// `options()`.
  LearnPage(std::function<Experiment()> experiment, std::function<RunOptions()> options);

  const classroom::Scene& scene() const { return scenes_.at(static_cast<std::size_t>(view_)); }
  /// The last result, or part of one, for the view that is shown.
  const std::optional<classroom::SceneResult>& result() const { return result_; }
  const SceneRunner& runner() const { return runner_; }
  LessonCard& lesson() { return *lesson_; }

  /// These two report their own failure in a dialog, and then return false.
  bool openLesson(const QString& path);
  bool saveTo(const QString& path);

  QAction* openAction() const { return open_; }
  QAction* saveAction() const { return save_; }
  void setPresenting(bool isPresenting);
  PageCommands commands();

 Q_SIGNALS:
  void wantsPresent();
  void commandsChanged();

 protected:
  void showEvent(QShowEvent* event) override;
  void hideEvent(QHideEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;

 private:
  QList<QAction*> makeActions();
  QWidget* makeRightSide();
  void connectLesson();
  void openBuiltin(int number);

  classroom::Scene& mutableScene() { return scenes_.at(static_cast<std::size_t>(view_)); }
  /// The scene. An attack that has no experiment of its own gets the Train page's.
  classroom::Scene sceneWithExperiment() const;
  SceneWidget& sceneWidget() const;
  /// Makes `scene` the current scene, and computes nothing yet.
  void setScene(const classroom::Scene& scene);
  /// Restarts the current view. An attack is only reset, because it waits for the Start button.
  void begin();
  void applyEdit();
  void runMainAction();
  void reset();
  void navigate(int direction);

  void display(const classroom::SceneResult& result);
  void clearResult();
  void arrange();
  void showSummary(const SceneWidget::Summary& summary, Ink ink = Ink::muted);
  void setDimmed(bool isDimmed);
  void updateControls();

  std::function<Experiment()> experiment_;
  std::function<RunOptions()> options_;
  std::vector<classroom::Scene> scenes_;
  classroom::View view_ = classroom::View::playground;
  std::optional<classroom::SceneResult> result_;
  int builtin_ = -1;  ///< The index of the open built-in lesson, or −1.
  bool hasBegun_ = false;
  bool hasFailed_ = false;
  bool isPresenting_ = false;
  QAction* mainAction_ = nullptr;
  QAction* restart_ = nullptr;
  QAction* open_ = nullptr;
  QAction* save_ = nullptr;
  SceneForm* form_;
  LessonCard* lesson_;
  QStackedWidget* sceneWidgets_ = nullptr;
  QWidget* veil_ = nullptr;
  Label* headline_ = nullptr;
  Label* detail_ = nullptr;
  QProgressBar* progress_ = nullptr;
  QWidget* summary_ = nullptr;
  EmptyState* empty_ = nullptr;
  SceneRunner runner_;
};

}  // namespace noisefloor::ui
