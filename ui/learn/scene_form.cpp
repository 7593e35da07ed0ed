#include "ui/learn/scene_form.h"

#include <QComboBox>
#include <QLineEdit>
#include <QListWidget>
#include <QTimer>
#include <QToolButton>

#include "engine/classroom/lesson.h"
#include "ui/base/text.h"
#include "ui/widgets/labels.h"
#include "ui/widgets/setting_field.h"

namespace noisefloor::ui {
namespace {

using namespace classroom;

QStringList viewTitles() {
  return {"Playground",           "One step in slow motion", "Two worlds",
          "Membership inference", "Reconstruction",          "Audit with canaries"};
}

QString lessonTitle(const fs::path& path) {
  try {
    return qs(read_lesson(path).title);
  } catch (const InputError&) {
    // Choosing it says what is wrong.
    return qs(path.filename().string());
  }
}

}  // namespace

SceneForm::SceneForm(const QList<QAction*>& actions)
    : SidePanel("Learn"), heading_(sectionHeading({})), subject_(new Note), message_(new Note) {
  rows->addWidget(makePickers());
  rows->addWidget(heading_);
  rows->addWidget(subject_);
  subject_->setObjectName("learn.subject");
  for (int view = 0; Group& group : groups_) {
    for (const ExperimentSetting& control : controls(static_cast<View>(view))) {
      auto* field =
          new SettingField(control, qs(control.label), control.usual_least, control.usual_most);
      field->setObjectName(qs(view_name(static_cast<View>(view)) + '.' + control.key));
      connect(field, &SettingField::edited, this,
              [this, view, key = control.key](const Json& value) {
                if (view == views_->currentRow()) Q_EMIT edited(key, value);
              });
      rows->addWidget(group[control.key] = field);
      addEssential(field);
    }
    ++view;
  }
  auto* buttons = new QGridLayout;
  for (int i = 0; QAction* action : actions) {
    auto* button = new QToolButton;
    button->setDefaultAction(action);
    button->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    setPrimary(button, i == 0);
    buttons->addWidget(button, i / 2, i % 2);
    ++i;
  }
  rows->addSpacing(gap);
  rows->addLayout(buttons);
  rows->addWidget(message_);
  message_->setObjectName("learn.news");
  for (const QLineEdit* text : findChildren<QLineEdit*>())
    connect(text, &QLineEdit::returnPressed, this, &SceneForm::typingEnded);
}

void SceneForm::showMessage(const QString& message) {
  message_->say(message);
  QTimer::singleShot(6000, this, [this, message] {
    if (message_->text() == message) message_->say({});
  });
}

QWidget* SceneForm::makePickers() {
  auto* box = new QWidget;
  auto* column = new QVBoxLayout(box);
  column->setContentsMargins({});
  column->addWidget(sectionHeading("Lessons"));
  column->addWidget(lessons_ = new QComboBox);
  column->addWidget(sectionHeading("Explore"));
  column->addWidget(views_ = new QListWidget);

  lessons_->setObjectName("learn.lessons");
  lessons_->setAccessibleName("Lessons");
  lessons_->setPlaceholderText("Choose a lesson");
  lessons_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
  for (const fs::path& path : builtin_lessons())
    lessons_->addItem(QString("%1. %2").arg(lessons_->count() + 1).arg(lessonTitle(path)));
  lessons_->view()->setMinimumWidth(lessons_->view()->sizeHintForColumn(0) + 4 * gap);
  ignoreStrayWheel(lessons_);
  addEssential(lessons_);
  connect(lessons_, &QComboBox::activated, this, &SceneForm::lessonChosen);

  views_->setObjectName("learn.views");
  views_->setAccessibleName("Views");
  views_->addItems(viewTitles());
  const int rowHeight = fontMetrics().height() + 5;
  views_->setSpacing(1);
  views_->setFixedHeight(view_count * rowHeight + 2 * views_->frameWidth());
  connect(views_, &QListWidget::currentRowChanged, this,
          [this](int row) { Q_EMIT viewChosen(static_cast<View>(row)); });
  return box;
}

void SceneForm::display(const Scene& scene, const QString& subject) {
  const int shown = static_cast<int>(scene.view());
  const QSignalBlocker quiet(views_);
  views_->setCurrentRow(shown);
  heading_->setText(viewTitles()[shown]);
  subject_->say(subject);
  for (int view = 0; view < view_count; ++view) {
    for (const auto& [key, field] : groups_.at(view)) field->setVisible(view == shown);
  }
  for (const auto& [key, field] : groups_.at(shown)) field->setValue(scene[key]);
}

void SceneForm::revert() {
  for (const Group& group : groups_) {
    for (const auto& [key, field] : group) field->revert();
  }
}

bool SceneForm::commit() {
  const auto& fields = groups_.at(views_->currentRow());
  for (const auto& [key, field] : fields) field->commit();
  return std::ranges::none_of(fields,
                              [](const auto& entry) { return entry.second->holdsBadText(); });
}

void SceneForm::setLesson(int number) { lessons_->setCurrentIndex(number); }

}  // namespace noisefloor::ui
