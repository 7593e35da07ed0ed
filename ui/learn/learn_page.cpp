#include "ui/learn/learn_page.h"

#include <QAction>
#include <QFileDialog>
#include <QKeyEvent>
#include <QProgressBar>
#include <QPushButton>
#include <QStackedWidget>

#include "engine/spec/data_description.h"
#include "ui/base/setting_names.h"
#include "ui/base/text.h"
#include "ui/learn/scene_form.h"
#include "ui/widgets/dialogs.h"
#include "ui/widgets/empty_state.h"
#include "ui/widgets/veil.h"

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
    mutableScene().set(key, value);
    if (scene() == before) return;
    const bool isOtherRun = key == "pattern" || key == "seed";
    if (key == "pattern") mutableScene().points.clear();
    applyEdit();
    if (isOtherRun) begin();
  };
  connect(form_, &SceneForm::edited, this, set);
  connect(form_, &SceneForm::typingEnded, this, [this] {
    if (isPresenting_) setFocus();
  });
  for (const SceneWidget* sceneWidget : findChildren<SceneWidget*>()) {
    connect(sceneWidget, &SceneWidget::edited, this, set);
    connect(sceneWidget, &SceneWidget::pointDrawn, this, [this](Point point) {
      if (scene().points.size() == max_drawn_points) return;
      mutableScene().points.push_back(point);
      applyEdit();
    });
  }
  connect(&runner_, &SceneRunner::stateChanged, this, &LearnPage::updateControls);
  connect(&runner_, &SceneRunner::shown, this, [this](const SceneResult& result, bool isFinal) {
    display(result);
    if (isFinal) lesson_->showResult(measure(result));
  });
  connect(&runner_, &SceneRunner::progressed, this, [this](const QString& activity, double share) {
    progress_->setValue(qRound(100 * share));
    if (!result_) detail_->setText(activity + "…");
  });
  connect(&runner_, &SceneRunner::failed, this, [this](const QString& message) {
    clearResult();
    showSummary({"This cannot be shown", message.first(1).toUpper() + message.sliced(1) + '.'},
                Ink::error);
    lesson_->cancelResult({});
    arrange();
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
  mainAction_ =
      add("act", {}, Qt::Key_P, "Starts or stops what is shown", [this] { runMainAction(); });
  restart_ = add("restart", "Start over", {}, "Begins again with these settings", [this] {
    if (view_ == View::step) {
      mutableScene().set("stage", {});
      mutableScene().set("step", {});
    }
    applyEdit();
    begin();
  });
  QAction* resetting = add("reset", "Reset", Qt::Key_R,
                           "Goes back to the view's or the lesson's settings", [this] { reset(); });
  QAction* present = add("present", "Present", {}, "Fills the screen, with large type (F5)",
                         [this] { Q_EMIT wantsPresent(); });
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
  add("next", "Next", Qt::Key_PageDown, {}, [this] { navigate(1); });
  add("back", "Back", Qt::Key_PageUp, {}, [this] { navigate(-1); });
  for (int i = 0; std::cmp_less(i, max_choices); ++i)
    add("choose", "Choose", QKeySequence(Qt::Key_1 + i), {}, [this, i] { lesson_->choose(i); });
  return {mainAction_, restart_, resetting, present, open_, save_};
}

QWidget* LearnPage::makeRightSide() {
  auto* summary = summary_ = new Card;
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

  sceneWidgets_ = new QStackedWidget;
  for (const auto make : {makePlaygroundWidget, makeStepWidget, makeWorldsWidget,
                          makeMembershipWidget, makeReconstructionWidget, makeAuditWidget})
    sceneWidgets_->addWidget(make());
  veil_ = new Veil(sceneWidgets_);
  auto* side = new QWidget;
  auto* column = new QVBoxLayout(side);
  column->setContentsMargins(0, gap, gap, 0);
  column->setSpacing(gap);
  column->addWidget(summary);
  column->addWidget(sceneWidgets_, 1);
  column->addWidget(empty_ = new EmptyState, 1);
  column->addWidget(lesson_);
  connect(empty_->button(), &QPushButton::clicked, this, &LearnPage::runMainAction);
  return side;
}

void LearnPage::connectLesson() {
  connect(lesson_, &LessonCard::stateChanged, this, &LearnPage::updateControls);
  connect(lesson_, &LessonCard::stepEntered, this, [this] {
    setScene(lesson_->step().scene);
    // The previous result stays on screen, dimmed, to help the student predict the next one.
    if (view_ == View::playground) runner_.start(scene(), {}, false);
    setDimmed(view_ != View::playground && result_.has_value());
    hasBegun_ = true;
    setFocus();
  });
  connect(lesson_, &LessonCard::resultWanted, this, [this] {
    if (is_attack(view_)) clearResult();
    runner_.start(sceneWithExperiment(), options_());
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
    if (is_attack(view_) || !result_ || !veil_->isHidden()) {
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
    clearResult();
    lesson_->open(std::move(opened));
  });
}

bool LearnPage::saveTo(const QString& path) {
  form_->commit();
  Scene saved = sceneWithExperiment();
  return reportFailure(this, "The page was not saved.", [&] {
    if (view_ == View::playground && result_ && saved["steps"].is_null())
      saved.set("steps",
                std::min<std::int64_t>(std::get<PlaygroundFrame>(*result_).steps, 1'000'000));
    // A lesson step's text is saved only if the settings are still that step's.
    const bool isStep =
        lesson_->state() != LessonCard::State::closed && scene() == lesson_->step().scene;
    write_scene(path.toStdString(), saved, isStep ? lesson_->title() : "",
                isStep ? lesson_->step().text : "");
    form_->showMessage("Saved as " + QFileInfo(path).fileName() + '.');
  });
}

void LearnPage::setPresenting(bool isPresenting) {
  isPresenting_ = isPresenting;
  // The menus are hidden while presenting, so the Save shortcut is free to save this page.
  save_->setShortcut(isPresenting ? QKeySequence(QKeySequence::Save) : QKeySequence());
}

PageCommands LearnPage::commands() {
  const auto toggle = [this] { runMainAction(); };
  PageCommands commands{.whatRunDoes = "Start what is shown"};
  const bool isAsking = lesson_->state() == LessonCard::State::asking;
  if (view_ == View::step) commands.step = toggle;
  if (isAsking || (view_ != View::worlds && (view_ == View::step || !runner_.isWorking()))) {
    commands.run = toggle;
  } else if (view_ != View::worlds) {
    commands.stop = toggle;
    if (view_ == View::playground) commands.pause = toggle;
  }
  return commands;
}

Scene LearnPage::sceneWithExperiment() const {
  Scene result = scene();
  if (is_attack(view_) && !result.experiment) result.experiment = experiment_();
  return result;
}

SceneWidget& LearnPage::sceneWidget() const {
  return *static_cast<SceneWidget*>(sceneWidgets_->currentWidget());
}

void LearnPage::setScene(const Scene& scene) {
  form_->revert();
  runner_.stop();
  const bool isOtherView = std::exchange(view_, scene.view()) != scene.view();
  mutableScene() = Scene(scene);
  sceneWidgets_->setCurrentIndex(static_cast<int>(view_));
  if (isOtherView || !result_) clearResult();
  updateControls();
}

void LearnPage::begin() {
  hasBegun_ = true;
  if (view_ != View::playground) clearResult();
  is_attack(view_) ? runner_.stop() : runner_.start(scene(), {});
}

void LearnPage::applyEdit() {
  lesson_->cancelResult("The controls have been moved; Reset (R) goes back to the lesson's.");
  // A playground with a fixed number of steps trains again from the start with the new settings.
  if (is_attack(view_) || (view_ == View::playground && !scene()["steps"].is_null()))
    return begin();
  runner_.steer(scene());
  if (view_ == View::worlds && result_) display(SceneResult(*result_));
}

void LearnPage::runMainAction() {
  if (lesson_->state() == LessonCard::State::asking) return lesson_->next();
  if (view_ == View::step) return navigate(0);
  if (view_ == View::playground) {
    const Json& last = scene()["steps"];
    if (result_ && !last.is_null() && std::get<PlaygroundFrame>(*result_).steps >= last) {
      mutableScene().set("steps", {});
      applyEdit();
    }
    runner_.setPlaying(!runner_.isWorking());
  } else if (runner_.isWorking()) {
    lesson_->cancelResult({});
    begin();
  } else if (is_attack(view_) && form_->commit()) {
    clearResult();
    runner_.start(sceneWithExperiment(), options_());
  }
}

void LearnPage::reset() {
  if (lesson_->state() != LessonCard::State::closed) return lesson_->repeat();
  setScene(Scene(view_));
  begin();
}

void LearnPage::navigate(int direction) {
  if (direction != 0 && lesson_->state() != LessonCard::State::closed)
    return direction > 0 ? lesson_->next() : lesson_->back();
  if (view_ == View::step) {
    const auto& stages = controls(view_).front().choices;
    const auto place = std::ranges::find(stages, scene()["stage"].get<std::string>()) -
                       stages.begin() + (direction < 0 ? -1 : 1);
    const bool isPastEnd = place == std::ssize(stages);
    if (direction == 0 || (place >= 0 && !isPastEnd)) {
      mutableScene().set("stage", stages.at(isPastEnd ? 0 : place));
      if (isPastEnd) mutableScene().set("step", scene()["step"].get<int>() % 1000 + 1);
      return applyEdit();
    }
  }
  setScene(scenes_.at((static_cast<int>(view_) + view_count + direction) % view_count));
  begin();
}

void LearnPage::display(const SceneResult& result) {
  result_ = result;
  setDimmed(false);
  showSummary(sceneWidget().display(scene(), result));
  arrange();
}

void LearnPage::clearResult() {
  result_.reset();
  setDimmed(false);
  showSummary(sceneWidget().clear());
  arrange();
}

void LearnPage::arrange() {
  // With nothing to draw, a lesson's question takes the page; an attack's explanation does too.
  const bool isAsked = !lesson_->isHidden() && lesson_->state() != LessonCard::State::telling;
  const bool isBlank = !result_ && (is_attack(view_) || isAsked);
  const bool waitsForStart = isBlank && lesson_->isHidden();
  sceneWidgets_->setVisible(!isBlank);
  summary_->setVisible(!isBlank || runner_.isWorking() || hasFailed_);
  empty_->setVisible(waitsForStart);
  lesson_->setFillsPage(isBlank && !waitsForStart);
  if (!waitsForStart) return;
  const SceneWidget::Summary purpose = sceneWidget().clear();
  empty_->say(purpose.headline, purpose.detail);
  empty_->setButtonText(runner_.isWorking() ? "" : "Start");
}

void LearnPage::showSummary(const SceneWidget::Summary& summary, Ink ink) {
  headline_->setText(summary.headline);
  detail_->setText(withSettingNames(summary.detail));
  detail_->setInk(ink);
  hasFailed_ = ink == Ink::error;
}

void LearnPage::setDimmed(bool isDimmed) {
  if (isDimmed) detail_->setText("That was the step before. What will the new settings do?");
  veil_->setVisible(isDimmed);
}

void LearnPage::updateControls() {
  const bool isWorking = runner_.isWorking();
  mainAction_->setText(view_ == View::playground       ? (isWorking ? "Pause" : "Play")
                       : view_ == View::step           ? "Next stage"
                       : isWorking && is_attack(view_) ? "Stop"
                                                       : "Start");
  mainAction_->setEnabled(view_ != View::worlds);
  restart_->setEnabled(view_ < View::worlds);
  if (!isWorking) progress_->reset();
  progress_->setVisible(isWorking && is_attack(view_));
  QString subject;
  if (const std::optional<Experiment> target =
          is_attack(view_) ? sceneWithExperiment().experiment : std::nullopt) {
    subject =
        QString("On the %1 experiment, with %2.")
            .arg(scene().experiment ? "lesson's" : "Train page's", qs(data_name(target->data)));
  }
  form_->display(scene(), subject);
  arrange();
  Q_EMIT commandsChanged();
}

void LearnPage::showEvent(QShowEvent* /*event*/) {
  runner_.setPageVisible(true);
  if (!hasBegun_) begin();
  updateControls();
}

void LearnPage::hideEvent(QHideEvent* /*event*/) { runner_.setPageVisible(false); }

void LearnPage::keyPressEvent(QKeyEvent* event) {
  const int key = event->key();
  if (key != Qt::Key_Right && key != Qt::Key_Space && key != Qt::Key_Left) return event->ignore();
  navigate(key == Qt::Key_Left ? -1 : 1);
}

}  // namespace noisefloor::ui
