#pragma once

#include <map>

#include "engine/classroom/scene.h"
#include "ui/widgets/side_panel.h"

class QComboBox;
class QListWidget;
class QLabel;

namespace noisefloor::ui {

class Note;
class SettingField;

/// The Learn page's side panel: lessons, views, and the chosen view's controls.
class SceneForm : public SidePanel {
  Q_OBJECT

 public:
  /// `actions` become buttons, two to a row, under the controls.
  explicit SceneForm(const QList<QAction*>& actions);

  /// `subject` names the experiment that an attack runs on.
  void display(const classroom::Scene& scene, const QString& subject);
  /// Discards invalid or unfinished text in the fields.
  void revert();
  /// Applies text that is still being typed. Returns false if a field holds an invalid value.
  bool commit();
  /// Shows which of the built-in lessons is open, or −1.
  void setLesson(int number);
  /// Shows a message for a few seconds.
  void showMessage(const QString& message);

 Q_SIGNALS:
  /// Enter was pressed in a field.
  void typingEnded();
  void lessonChosen(int number);
  void viewChosen(noisefloor::classroom::View view);
  void edited(const std::string& key, const noisefloor::Json& value);

 private:
  using Group = std::map<std::string, SettingField*>;

  QWidget* makePickers();

  QComboBox* lessons_ = nullptr;
  QListWidget* views_ = nullptr;
  QLabel* heading_;
  std::array<Group, classroom::view_count> groups_;
  Note* subject_;
  Note* message_;
};

}  // namespace noisefloor::ui
