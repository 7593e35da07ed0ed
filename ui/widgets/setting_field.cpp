#include "ui/widgets/setting_field.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QComboBox>
#include <QEvent>
#include <QFileDialog>
#include <QLineEdit>
#include <QRegularExpression>
#include <QSlider>
#include <QToolButton>

#include "engine/base/error.h"
#include "ui/base/text.h"
#include "ui/widgets/labels.h"

namespace noisefloor::ui {
namespace {

using Kind = Setting::Kind;
constexpr int sliderSteps = 400;

class WheelGuard : public QObject {
 public:
  using QObject::QObject;

  bool eventFilter(QObject* watched, QEvent* event) override {
    if (event->type() != QEvent::Wheel || static_cast<QWidget*>(watched)->hasFocus()) return false;
    event->ignore();
    return true;
  }
};

QString asText(const Json& value) {
  if (value.is_string()) return qs(value.get<std::string>());
  if (value.is_number_float()) return numberText(value.get<double>(), 7);
  if (!value.is_array()) return value.is_null() ? QString() : qs(value.dump());
  QStringList items;
  for (const Json& item : value) items << asText(item);
  return items.join(", ");
}

/// A number as people type it: with thousands separators in a count, or with a decimal comma.
Json asNumber(QString text, bool isWhole) {
  static const QRegularExpression grouped(R"(^\d{1,3}([, ]\d{3})+$)");
  const std::string typed = text.toStdString();
  if (isWhole && grouped.match(text).hasMatch()) text.remove(',').remove(' ');
  bool isInteger = false;
  if (const qint64 whole = text.toLongLong(&isInteger); isInteger) return whole;
  const auto number = parse_number(text.replace(',', '.').toStdString());
  return number && std::isfinite(*number) ? Json(*number) : Json(typed);
}

}  // namespace

void ignoreStrayWheel(QWidget* editor) {
  editor->setFocusPolicy(Qt::StrongFocus);
  editor->installEventFilter(new WheelGuard(editor));
}

SettingField::SettingField(Setting setting, const QString& label, double sliderLeast,
                           double sliderMost)
    : setting_(std::move(setting)),
      sliderLeast_(sliderLeast),
      sliderMost_(sliderMost),
      name_(new Label(label)),
      problem_(new Note(Ink::error)) {
  setObjectName(qs(setting_.key));
  setToolTip(toolTipText(qs(setting_.help)));
  setLabelWidth(fontMetrics().horizontalAdvance("Learning rate") + 2 * gap);
  auto* row = new QHBoxLayout;
  row->setSpacing(gap);
  row->addWidget(name_);
  if (setting_.kind == Kind::flag) {
    row->addWidget(flag_ = new QCheckBox, 1);
    connect(flag_, &QCheckBox::clicked, this, [this](bool isOn) { enter(isOn); });
  } else if (setting_.kind == Kind::choice) {
    row->addWidget(choice_ = new QComboBox, 1);
    setChoices(setting_.choices);
    ignoreStrayWheel(choice_);
    connect(choice_, &QComboBox::textActivated, this,
            [this](const QString& text) { enter(text.toStdString()); });
  } else {
    if (sliderMost_ > 0) addSlider(row);
    addTextEditor(row);
  }
  for (QWidget* editor : std::initializer_list<QWidget*>{slider_, text_, choice_, flag_}) {
    if (editor == nullptr) continue;
    editor->setAccessibleName(editor == slider_ ? label + " slider" : label);
    editor->setAccessibleDescription(qs(setting_.help));
    editor->setStatusTip(qs(setting_.help));
    setFocusProxy(editor);
  }
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins({});
  column->setSpacing(2);
  column->addLayout(row);
  column->addWidget(problem_);
}

void SettingField::addSlider(QHBoxLayout* row) {
  row->addWidget(slider_ = new QSlider(Qt::Horizontal), 1);
  slider_->setRange(0, sliderSteps);
  slider_->setSingleStep(sliderSteps / 100);
  slider_->setPageStep(sliderSteps / 10);
  ignoreStrayWheel(slider_);
  connect(slider_, &QSlider::sliderReleased, this, &SettingField::released);
  connect(slider_, &QSlider::valueChanged, this, [this](int step) {
    const double value = sliderLeast_ * std::pow(sliderMost_ / sliderLeast_,
                                                 static_cast<double>(step) / sliderSteps);
    const double rounded =
        QString::number(value, 'g', sliderMost_ / sliderLeast_ > 1e4 ? 2 : 3).toDouble();
    enter(setting_.kind == Kind::integer ? std::round(rounded) : rounded);
    // Rounding must not pull the handle back, or the arrow keys would stick.
    const QSignalBlocker quiet(slider_);
    slider_->setValue(step);
  });
}

void SettingField::addTextEditor(QHBoxLayout* row) {
  row->addWidget(text_ = new QLineEdit, slider_ != nullptr ? 0 : 1);
  if (slider_ != nullptr) text_->setFixedWidth(fontMetrics().horizontalAdvance("00000000") + 12);
  if (!setting_.required && slider_ == nullptr) text_->setPlaceholderText("not set");
  connect(text_, &QLineEdit::editingFinished, this, &SettingField::commit);
  if (setting_.kind != Kind::path) return;
  auto* button = new QToolButton;
  button->setText("…");
  button->setAccessibleName("Choose a file for " + name_->text());
  connect(button, &QToolButton::clicked, this, &SettingField::browse);
  row->addWidget(button);
}

void SettingField::browse() {
  const QString path = QFileDialog::getOpenFileName(this, text_->accessibleName(), text_->text());
  if (!path.isEmpty()) enter(path.toStdString());
}

Json SettingField::typedValue() const {
  const QString text = text_->text().trimmed();
  if (text.isEmpty()) return {};
  if (setting_.kind == Kind::text || setting_.kind == Kind::path || setting_.kind == Kind::words)
    return text.toStdString();
  if (setting_.kind != Kind::numbers && setting_.kind != Kind::sizes)
    return asNumber(text, setting_.kind == Kind::integer);
  static const QRegularExpression separators(R"([\s,;×\[\]()]+)");
  Json list = Json::array();
  for (const QString& item : text.split(separators, Qt::SkipEmptyParts))
    list.push_back(asNumber(item, false));
  return setting_.kind == Kind::sizes && list.size() == 1 ? list[0] : list;
}

bool SettingField::isHeld() const { return slider_ != nullptr && slider_->isSliderDown(); }

void SettingField::commit() {
  if (text_ == nullptr || !text_->isModified()) return;
  text_->setModified(false);
  enter(typedValue());
}

void SettingField::enter(const Json& value) {
  try {
    Setting named = setting_;
    named.key = "This";
    if (value.is_null() && setting_.required) refuse("This needs a value");
    display(value.is_null() ? value : checked(named, value));
  } catch (const InputError& error) {
    holdsBadText_ = true;
    problem_->say(qs(error.what()) + '.');
    return;
  }
  holdsBadText_ = false;
  problem_->say({});
  Q_EMIT edited(Json(value_));
}

void SettingField::setValue(const Json& value) {
  if (!holdsBadText_ && (text_ == nullptr || !text_->isModified())) display(value);
}

void SettingField::revert() {
  if (text_ != nullptr) text_->setModified(false);
  holdsBadText_ = false;
  problem_->say({});
  display(Json(value_));
}

void SettingField::display(const Json& value) {
  const bool isNew = value != value_;
  value_ = value;
  if (flag_ != nullptr) flag_->setChecked(value == true);
  if (choice_ != nullptr) choice_->setCurrentIndex(choice_->findText(asText(value)));
  if (text_ != nullptr && text_->text() != asText(value)) {
    text_->setText(asText(value));
    if (setting_.kind != Kind::path) text_->setCursorPosition(0);
  }
  if (slider_ != nullptr && isNew && value.is_number() && !slider_->isSliderDown()) {
    const double share = std::log(std::max(value.get<double>(), sliderLeast_) / sliderLeast_) /
                         std::log(sliderMost_ / sliderLeast_);
    const QSignalBlocker quiet(slider_);
    slider_->setValue(qRound(std::min(share, 1.0) * sliderSteps));
  }
}

void SettingField::setProblem(const QString& problem) {
  if (!holdsBadText_) problem_->say(problem);
}

void SettingField::setLabelWidth(int width) {
  name_->setMinimumWidth(std::max(width, name_->sizeHint().width()));
}

void SettingField::setChoices(std::vector<std::string> choices) {
  setting_.choices = std::move(choices);
  choice_->clear();
  for (const std::string& choice : setting_.choices) choice_->addItem(qs(choice));
}

void SettingField::setPlaceholder(const QString& text) { text_->setPlaceholderText(text); }

void SettingField::setDerived(bool isDerived) {
  QFont font = text_->font();
  font.setItalic(isDerived);
  text_->setFont(font);
  text_->setPlaceholderText(isDerived ? "…" : "");
}

}  // namespace noisefloor::ui
