#pragma once

#include "ui/learn/director.h"
#include "ui/learn/lesson_card.h"
#include "ui/learn/magnifier.h"
#include "ui/learn/stage.h"

class QProgressBar;
class QStackedWidget;

namespace noisefloor::ui {

class SceneForm;

/// The classroom: a view of the real engine at work, its controls, and any lesson that sets them.
class LearnPage : public QWidget {
  Q_OBJECT

 public:
  /// The attacks take their experiment, unless a lesson has one, and their device from these.
  LearnPage(std::function<Experiment()> experiment, std::function<RunOptions()> options);

  const classroom::Scene& scene() const { return scenes_.at(static_cast<std::size_t>(view_)); }
  /// The last result, or part of one, for the view that is shown.
  const std::optional<classroom::Showing>& showing() const { return showing_; }
  const Director& director() const { return director_; }
  LessonCard& lesson() { return *lesson_; }

  /// These two report their own failure in a dialog, and then return false.
  bool openLesson(const QString& path);
  bool saveTo(const QString& path);

  QAction* openAction() const { return open_; }
  QAction* saveAction() const { return save_; }
  /// It is ticked while presenting. The page enlarges itself, and its window does the rest.
  QAction* presentAction() const { return present_; }

 protected:
  void showEvent(QShowEvent* event) override;
  void hideEvent(QHideEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;

 private:
  QList<QAction*> makeActions();
  QWidget* makeRightSide();
  void connectLesson();
  void openBuiltin(int number);
  void setPresenting(bool isPresenting);

  classroom::Scene& edited() { return scenes_.at(static_cast<std::size_t>(view_)); }
  /// The scene, with the experiment that an attack is on.
  classroom::Scene whole() const;
  Stage& stage() const;
  /// Makes `scene` the present one, and computes nothing yet.
  void setScene(const classroom::Scene& scene);
  /// Starts afresh whatever does not wait for a button.
  void begin();
  void takeEdit();
  void act();
  void reset();
  void turn(int direction);

  void display(const classroom::Showing& showing);
  void clearStage();
  void say(const Stage::Words& words, Ink ink = Ink::muted);
  void setVeiled(bool isVeiled);
  void followState();

  std::function<Experiment()> experiment_;
  std::function<RunOptions()> options_;
  std::vector<classroom::Scene> scenes_;
  classroom::View view_ = classroom::View::playground;
  std::optional<classroom::Showing> showing_;
  int builtin_ = -1;  ///< The lesson that is open, if it is one of those.
  bool hasBegun_ = false;
  QAction* act_ = nullptr;
  QAction* restart_ = nullptr;
  QAction* open_ = nullptr;
  QAction* save_ = nullptr;
  QAction* present_ = nullptr;
  SceneForm* form_;
  LessonCard* lesson_;
  QStackedWidget* stages_ = nullptr;
  Label* headline_ = nullptr;
  Label* detail_ = nullptr;
  QProgressBar* progress_ = nullptr;
  std::optional<Magnifier> magnifier_;
  Director director_;
};

}  // namespace noisefloor::ui
