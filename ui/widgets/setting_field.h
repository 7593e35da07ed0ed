#pragma once

#include <QWidget>

#include "engine/base/setting.h"

class QCheckBox;
class QComboBox;
class QHBoxLayout;
class QLineEdit;
class QSlider;

namespace noisefloor::ui {

class Label;
class Note;

/// One row of a form: a Setting's name, the editor for its kind, and room for what is wrong with
/// it.
class SettingField : public QWidget {
  Q_OBJECT

 public:
  /// A number gets a slider, on a log scale, if `sliderMost` is above 0.
  SettingField(Setting setting, const QString& label, double sliderLeast = 0,
               double sliderMost = 0);

  /// Shows a value without emitting edited. Text that is being typed, or is wrong, is left alone.
  void setValue(const Json& value);
  /// Checks and applies `value` as if the user had entered it.
  void enter(const Json& value);
  /// Discards invalid or unfinished text, and shows the last value again.
  void revert();

  /// Shows `problem` beside the field, unless the field is already showing an error in its own
  /// text.
  void setProblem(const QString& problem);
  bool holdsBadText() const { return holdsBadText_; }
  /// Whether the user is holding the slider's handle.
  bool isHeld() const;
  /// Applies text that was typed and not yet confirmed.
  void commit();

  void setLabelWidth(int width);
  void setChoices(std::vector<std::string> choices);
  /// What an empty field shows, to say what it then means.
  void setPlaceholder(const QString& text);

  /// Marks the value as one that follows from the others.
  void setDerived(bool isDerived);

 Q_SIGNALS:
  /// `value` has passed the setting's checks. Null means the setting's default.
  void edited(const noisefloor::Json& value);
  void released();

 private:
  void addTextEditor(QHBoxLayout* row);
  void addSlider(QHBoxLayout* row);
  Json typedValue() const;
  void display(const Json& value);
  void browse();

  Setting setting_;
  double sliderLeast_;
  double sliderMost_;
  Json value_;
  bool holdsBadText_ = false;
  QLineEdit* text_ = nullptr;
  QSlider* slider_ = nullptr;
  QComboBox* choice_ = nullptr;
  QCheckBox* flag_ = nullptr;
  Label* name_;
  Note* problem_;
};

/// Makes the wheel scroll the form rather than change `editor`, unless it has the focus.
void ignoreStrayWheel(QWidget* editor);

}  // namespace noisefloor::ui
