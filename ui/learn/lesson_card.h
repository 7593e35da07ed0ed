#pragma once

#include "engine/classroom/lesson.h"
#include "ui/widgets/labels.h"

class QBoxLayout;
class QListWidget;
class QPushButton;
class QTextBrowser;

namespace noisefloor::ui {

/// Shows a lesson step by step: it asks for a prediction, waits for the result, and explains it.
class LessonCard : public Card {
  Q_OBJECT

 public:
  enum class State : std::uint8_t { closed, asking, waiting, telling };

  LessonCard();

  void open(classroom::Lesson lesson);
  void leave();
  State state() const { return state_; }
  const classroom::LessonStep& step() const { return lesson_.steps.at(stepIndex_); }
  const std::string& title() const { return step().title.empty() ? lesson_.title : step().title; }

  void next();
  void back();
  /// Begins the present step again.
  void repeat() { enter(stepIndex_); }
  /// Records choice `number`, counted from 0, as the student's prediction, and asks for the result.
  void choose(int number);

  /// Explains the result of the step's scene. Does nothing unless the card is waiting for it.
  void showResult(const classroom::Measures& measures);
  /// Stops waiting for the step's result, and shows `reason`.
  void cancelResult(const QString& reason);
  /// While there is nothing else to see, the question is large and in the middle of the page.
  void setFillsPage(bool fillsPage);

 Q_SIGNALS:
  void stateChanged();
  /// The page should set up step().scene, but not show its result until resultWanted.
  void stepEntered();
  void resultWanted();
  /// Next was pressed at the last step.
  void finished();
  void closed();

 private:
  void fitText();
  void enter(std::size_t stepIndex);
  void setState(State state);
  void write(const QString& markdown);

  classroom::Lesson lesson_;
  std::vector<classroom::Measures> results_;
  std::size_t stepIndex_ = 0;
  int predicted_ = -1;
  State state_ = State::closed;
  Label* title_;
  Label* progress_;
  QTextBrowser* text_;
  Note* remark_;
  QListWidget* choices_;
  QPushButton* back_;
  QPushButton* next_;
  QBoxLayout* middle_ = nullptr;
  bool fillsPage_ = false;
};

}  // namespace noisefloor::ui
