#include "ui/learn/learn_page.h"

#include <QAction>
#include <QFileDialog>
#include <QGraphicsOpacityEffect>
#include <QKeyEvent>
#include <QProgressBar>
#include <QScreen>
#include <QStackedWidget>

#include "engine/data/description.h"
#include "ui/learn/scene_form.h"
#include "ui/text.h"
#include "ui/widgets/dialogs.h"

namespace noisefloor::ui {

using namespace classroom;

LearnPage::LearnPage(std::function<Experiment()> experiment, std::function<RunOptions()> options)
    : experiment_(std::move(experiment)),
      options_(std::move(options)),
      form_(new SceneForm(makeActions())),
      lesson_(new LessonCard) {
  for (int view = 0; view < view_count; ++view) scenes_.emplace_back(static_cast<View>(view));
  auto* row = new QHBoxLayout(this);
  row->setContentsMargins({});
  row->setSpacing(gap / 2);
  row->addWidget(form_);
  row->addWidget(makeRightSide(), 1);
  setFocusPolicy(Qt::ClickFocus);

  connect(form_, &SceneForm::lessonChosen, this, &LearnPage::openBuiltin);
  connect(form_, &SceneForm::viewChosen, this, [this](View view) {
    lesson_->leave();
    setScene(scenes_.at(static_cast<std::size_t>(view)));
    begin();
  });
  const auto set = [this](const std::string& key, const Json& value) {
    const Scene before = scene();
    edited().set(key, value);
    if (scene() == before) return;
    const bool isOtherRun = key == "pattern" || key == "seed";
    if (key == "pattern") edited().points.clear();
    takeEdit();
    if (isOtherRun) begin();
  };
  connect(form_, &SceneForm::edited, this, set);
  connect(form_, &SceneForm::typingEnded, this, [this] {
    if (present_->isChecked()) setFocus();
  });
  for (const Stage* stage : findChildren<Stage*>()) {
    connect(stage, &Stage::edited, this, set);
    connect(stage, &Stage::pointDrawn, this, [this](Point point) {
      if (scene().points.size() == max_drawn_points) return;
      edited().points.push_back(point);
      takeEdit();
    });
  }
  connect(&director_, &Director::stateChanged, this, &LearnPage::followState);
  connect(&director_, &Director::shown, this, [this](const Showing& showing, bool isWhole) {
    display(showing);
    if (isWhole) lesson_->take(measure(showing));
  });
  connect(&director_, &Director::progressed, this, [this](const QString& activity, double share) {
    progress_->setValue(qRound(100 * share));
    if (!showing_) detail_->setText(activity + "…");
  });
  connect(&director_, &Director::failed, this, [this](const QString& message) {
    clearStage();
    say({"This cannot be shown", message.first(1).toUpper() + message.sliced(1) + '.'}, Ink::error);
    lesson_->giveUp({});
  });
  connectLesson();
  setScene(scene());
}

QList<QAction*> LearnPage::makeActions() {
  const auto add = [this](const char* name, const QString& text, const QKeySequence& keys,
                          const QString& help, const auto& slot) {
    QAction* action = addAction(text, keys, this, slot);
    action->setObjectName(QString("learn.") + name);
    action->setToolTip(
        help + (keys.isEmpty() ? "" : " (" + keys.toString(QKeySequence::NativeText) + ')'));
    action->setStatusTip(help);
    return action;
  };
  act_ = add("act", {}, Qt::Key_P, "Starts or stops what is shown", [this] { act(); });
  restart_ = add("restart", "Start over", {}, "Begins again with these settings", [this] {
    if (view_ == View::step) {
      edited().set("stage", {});
      edited().set("step", {});
    }
    takeEdit();
    begin();
  });
  QAction* resetting = add("reset", "Reset", Qt::Key_R,
                           "Goes back to the view's or the lesson's settings", [this] { reset(); });
  present_ = add("present", "&Present", Qt::Key_F5, "Fills the screen, with large type", [] {});
  present_->setCheckable(true);
  connect(present_, &QAction::toggled, this, &LearnPage::setPresenting);
  open_ = add("open", "Open &lesson…", {}, "Opens a lesson, or a saved page", [this] {
    const QString path = QFileDialog::getOpenFileName(this, "Open lesson", {},
                                                      "Lessons (*.md *.markdown);;All files (*)");
    if (!path.isEmpty()) openLesson(path);
  });
  open_->setIconText("Open lesson…");
  save_ = add("save", "Save t&he Learn page…", {}, "Saves these settings as a file for students",
              [this] {
                const QString path =
                    askWhereToSave(this, "Save the Learn page", qs(view_name(view_)), "md");
                if (!path.isEmpty()) saveTo(path);
              });
  save_->setIconText("Save page…");
  add("next", "Next", Qt::Key_PageDown, {}, [this] { turn(1); });
  add("back", "Back", Qt::Key_PageUp, {}, [this] { turn(-1); });
  for (int i = 0; std::cmp_less(i, max_choices); ++i)
    add("choose", "Choose", QKeySequence(Qt::Key_1 + i), {}, [this, i] { lesson_->choose(i); });
  QAction* leave =
      add("leave", "Leave", Qt::Key_Escape, {}, [this] { present_->setChecked(false); });
  leave->setEnabled(false);
  connect(present_, &QAction::toggled, leave, &QAction::setEnabled);
  return {act_, restart_, resetting, present_, open_, save_};
}

QWidget* LearnPage::makeRightSide() {
  auto* summary = new Card;
  auto* lines = new QGridLayout(summary);
  lines->setContentsMargins(2 * gap, gap, 2 * gap, gap);
  lines->setVerticalSpacing(2);
  lines->addWidget(headline_ = new Label({}, Ink::text, 1.25, true), 0, 0);
  lines->addWidget(progress_ = new QProgressBar, 0, 1);
  lines->addWidget(detail_ = new Label, 1, 0, 1, 2);
  lines->setColumnStretch(0, 1);
  headline_->setObjectName("learn.headline");
  detail_->setObjectName("learn.detail");
  for (Label* label : {headline_, detail_}) {
    label->setWordWrap(true);
    label->setMinimumWidth(1);
  }
  progress_->setAccessibleName("Progress");
  progress_->setTextVisible(false);
  progress_->setFixedSize(20 * gap, gap);

  stages_ = new QStackedWidget;
  for (const auto make : {makePlaygroundStage, makeStepStage, makeWorldsStage, makeMembershipStage,
                          makeReconstructionStage, makeAuditStage})
    stages_->addWidget(make());
  auto* side = new QWidget;
  auto* column = new QVBoxLayout(side);
  column->setContentsMargins(0, gap, gap, 0);
  column->setSpacing(gap);
  column->addWidget(summary);
  column->addWidget(stages_, 1);
  column->addWidget(lesson_);
  return side;
}

void LearnPage::connectLesson() {
  connect(lesson_, &LessonCard::stepEntered, this, [this] {
    setScene(lesson_->step().scene);
    // The last result stays, faintly, as something to predict from.
    if (view_ == View::playground) director_.start(scene(), {}, false);
    setVeiled(view_ != View::playground && showing_.has_value());
    hasBegun_ = true;
    setFocus();
  });
  connect(lesson_, &LessonCard::resultWanted, this, [this] {
    if (is_attack(view_)) clearStage();
    director_.start(whole(), options_());
    setFocus();
  });
  connect(lesson_, &LessonCard::finished, this, [this] {
    if (builtin_ >= 0 && builtin_ + 1 < std::ssize(builtin_lessons()))
      return openBuiltin(builtin_ + 1);
    lesson_->leave();
  });
  connect(lesson_, &LessonCard::closed, this, [this] {
    form_->setLesson(builtin_ = -1);
    for (Scene& one : scenes_) {
      if (one.experiment) one = Scene(one.view());
    }
    if (is_attack(view_) || !showing_ || stages_->graphicsEffect() != nullptr) {
      setScene(scene());
      begin();
    }
  });
}

void LearnPage::openBuiltin(int number) {
  if (openLesson(qs(builtin_lessons().at(number).string()))) builtin_ = number;
  form_->setLesson(builtin_);
}

bool LearnPage::openLesson(const QString& path) {
  return reportFailure(this, "The lesson was not opened.", [&] {
    Lesson opened = read_lesson(path.toStdString());
    form_->setLesson(builtin_ = -1);
    clearStage();
    lesson_->open(std::move(opened));
  });
}

bool LearnPage::saveTo(const QString& path) {
  form_->commit();
  Scene saved = whole();
  return reportFailure(this, "The page was not saved.", [&] {
    if (view_ == View::playground && showing_ && saved["steps"].is_null())
      saved.set("steps",
                std::min<std::int64_t>(std::get<PlaygroundFrame>(*showing_).steps, 1'000'000));
    // A step's words are true of its own settings alone.
    const bool isStep =
        lesson_->state() != LessonCard::State::closed && scene() == lesson_->step().scene;
    write_scene(path.toStdString(), saved, isStep ? lesson_->title() : "",
                isStep ? lesson_->step().text : "");
    form_->announce("Saved as " + QFileInfo(path).fileName() + '.');
  });
}

void LearnPage::setPresenting(bool isPresenting) {
  magnifier_.reset();
  if (isPresenting)
    magnifier_.emplace(*this, std::clamp(screen()->size().height() / 560.0, 1.3, 3.0));
  layout()->setContentsMargins(0, 0, 0, isPresenting ? gap : 0);
  form_->setPresenting(isPresenting);
  // With the menus hidden, these keys no longer save the experiment.
  save_->setShortcut(isPresenting ? QKeySequence(QKeySequence::Save) : QKeySequence());
  setFocus();
}

Scene LearnPage::whole() const {
  Scene result = scene();
  if (is_attack(view_) && !result.experiment) result.experiment = experiment_();
  return result;
}

Stage& LearnPage::stage() const { return *static_cast<Stage*>(stages_->currentWidget()); }

void LearnPage::setScene(const Scene& scene) {
  form_->revert();
  director_.stop();
  const bool isOtherView = std::exchange(view_, scene.view()) != scene.view();
  edited() = Scene(scene);
  stages_->setCurrentIndex(static_cast<int>(view_));
  if (isOtherView || !showing_) clearStage();
  followState();
}

void LearnPage::begin() {
  hasBegun_ = true;
  if (view_ != View::playground) clearStage();
  is_attack(view_) ? director_.stop() : director_.start(scene(), {});
}

void LearnPage::takeEdit() {
  lesson_->giveUp("The controls have been moved; Reset (R) goes back to the lesson's.");
  // A playground that has stopped shows what the new settings come to from the start.
  if (is_attack(view_) || (view_ == View::playground && !scene()["steps"].is_null()))
    return begin();
  director_.steer(scene());
  if (view_ == View::worlds && showing_) display(Showing(*showing_));
}

void LearnPage::act() {
  if (lesson_->state() == LessonCard::State::asking) return lesson_->next();
  if (view_ == View::step) return turn(0);
  if (view_ == View::playground) {
    const Json& last = scene()["steps"];
    if (showing_ && !last.is_null() && std::get<PlaygroundFrame>(*showing_).steps >= last) {
      edited().set("steps", {});
      takeEdit();
    }
    director_.setPlaying(!director_.isWorking());
  } else if (director_.isWorking()) {
    lesson_->giveUp({});
    begin();
  } else if (is_attack(view_) && form_->commit()) {
    clearStage();
    director_.start(whole(), options_());
  }
}

void LearnPage::reset() {
  if (lesson_->state() != LessonCard::State::closed) return lesson_->repeat();
  setScene(Scene(view_));
  begin();
}

void LearnPage::turn(int direction) {
  if (direction != 0 && lesson_->state() != LessonCard::State::closed)
    return direction > 0 ? lesson_->next() : lesson_->back();
  if (view_ == View::step) {
    const auto& stages = controls(view_).front().choices;
    const auto place = std::ranges::find(stages, scene()["stage"].get<std::string>()) -
                       stages.begin() + (direction < 0 ? -1 : 1);
    const bool isPastEnd = place == std::ssize(stages);
    if (direction == 0 || (place >= 0 && !isPastEnd)) {
      edited().set("stage", stages.at(isPastEnd ? 0 : place));
      if (isPastEnd) edited().set("step", scene()["step"].get<int>() % 1000 + 1);
      return takeEdit();
    }
  }
  setScene(scenes_.at((static_cast<int>(view_) + view_count + direction) % view_count));
  begin();
}

void LearnPage::display(const Showing& showing) {
  showing_ = showing;
  setVeiled(false);
  say(stage().display(scene(), showing));
}

void LearnPage::clearStage() {
  showing_.reset();
  setVeiled(false);
  say(stage().clear());
}

void LearnPage::say(const Stage::Words& words, Ink ink) {
  headline_->setText(words.headline);
  detail_->setText(words.detail);
  detail_->setInk(ink);
}

void LearnPage::setVeiled(bool isVeiled) {
  auto* veil = isVeiled ? new QGraphicsOpacityEffect : nullptr;
  if (isVeiled) {
    veil->setOpacity(0.45);
    detail_->setText("That was the step before. What will the new settings do?");
  }
  stages_->setGraphicsEffect(veil);
}

void LearnPage::followState() {
  const bool isWorking = director_.isWorking();
  act_->setText(view_ == View::playground       ? (isWorking ? "Pause" : "Play")
                : view_ == View::step           ? "Next stage"
                : isWorking && is_attack(view_) ? "Stop"
                                                : "Start");
  act_->setEnabled(view_ != View::worlds);
  restart_->setEnabled(view_ < View::worlds);
  if (!isWorking) progress_->reset();
  progress_->setVisible(isWorking && is_attack(view_));
  QString subject;
  if (const std::optional<Experiment> target =
          is_attack(view_) ? whole().experiment : std::nullopt) {
    subject =
        QString("On the %1 experiment, with %2.")
            .arg(scene().experiment ? "lesson's" : "Train page's", qs(data_name(target->data)));
  }
  form_->display(scene(), subject);
}

void LearnPage::showEvent(QShowEvent* /*event*/) {
  director_.setWatched(true);
  if (!hasBegun_) begin();
  followState();
}

void LearnPage::hideEvent(QHideEvent* /*event*/) { director_.setWatched(false); }

void LearnPage::keyPressEvent(QKeyEvent* event) {
  const int key = event->key();
  if (key != Qt::Key_Right && key != Qt::Key_Space && key != Qt::Key_Left) return event->ignore();
  turn(key == Qt::Key_Left ? -1 : 1);
}

}  // namespace noisefloor::ui
