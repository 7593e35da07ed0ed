#pragma once

#include "engine/classroom/lesson.h"
#include "ui/widgets/labels.h"

class QListWidget;
class QPushButton;
class QTextBrowser;

namespace noisefloor::ui {

/// Leads through a lesson: it asks, waits for the result, and tells it.
class LessonCard : public Card {
  Q_OBJECT

 public:
  enum class State : std::uint8_t { closed, asking, waiting, telling };

  LessonCard();

  void open(classroom::Lesson lesson);
  void leave();
  State state() const { return state_; }
  const classroom::LessonStep& step() const { return lesson_.steps.at(place_); }
  const std::string& title() const { return step().title.empty() ? lesson_.title : step().title; }

  void next();
  void back();
  /// Begins the present step again.
  void repeat() { enter(place_); }
  /// Predicts choice `number`, from 0, and asks for the result.
  void choose(int number);

  /// The result of the step's own scene.
  void take(const classroom::Measures& measures);
  /// There will be no such result, for this reason.
  void giveUp(const QString& reason);

 Q_SIGNALS:
  /// The page should set up step().scene, and hold its result back.
  void stepEntered();
  void resultWanted();
  /// Next was pressed at the last step.
  void finished();
  void closed();

 private:
  void enter(std::size_t place);
  void setState(State state);
  void write(const QString& markdown);

  classroom::Lesson lesson_;
  std::vector<classroom::Measures> results_;
  std::size_t place_ = 0;
  int predicted_ = -1;
  State state_ = State::closed;
  Label* title_;
  Label* progress_;
  QTextBrowser* text_;
  Note* remark_;
  QListWidget* choices_;
  QPushButton* back_;
  QPushButton* next_;
};

}  // namespace noisefloor::ui
