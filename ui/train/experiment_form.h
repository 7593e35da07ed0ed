#pragma once

#include <map>
#include <string>

#include "ui/experiment/experiment_draft.h"
#include "ui/train/epsilon_tracker.h"
#include "ui/widgets/side_panel.h"

class QButtonGroup;
class QCheckBox;
class QPushButton;

namespace noisefloor::ui {

class DataSection;
class ModelSection;
class Note;
class SettingField;
class SynthesisControls;

/// The form that edits an ExperimentDraft. Its fields come from the engine's table of settings.
class ExperimentForm : public SidePanel {
  Q_OBJECT

 public:
  explicit ExperimentForm(ExperimentDraft& draft);

  /// Applies text that is still being typed. If a field is invalid, focuses it and returns false.
  bool commit();
  void useModelFile(const QString& path);
  /// Discards invalid or unfinished text in the fields.
  void revert();
  SynthesisControls& synthesis() const { return *synthesis_; }
  DataSection& dataSection() { return *data_; }
  /// Scrolls to a setting, and gives it the focus.
  void reveal(const std::string& key);

  bool isNoiseHeld() const;
  /// Says, under σ, where the run that is going would end.
  void showEnding(const RunPlan& plan, const std::optional<EpsilonTracker::Ending>& ending);

 Q_SIGNALS:
  void noiseReleased();

 private:
  void addKindRow();
  void addOtherRows();
  SettingField* addField(const std::string& key, QVBoxLayout* layout);

  void display();
  void displayPlan();
  void displayPrivacy(const Experiment& experiment);
  void displayProblem();

  ExperimentDraft& draft_;
  std::map<std::string, SettingField*> fields_;
  SynthesisControls* synthesis_;
  DataSection* data_ = nullptr;
  ModelSection* model_ = nullptr;
  QButtonGroup* kinds_ = nullptr;
  Note* division_ = nullptr;
  Note* ending_ = nullptr;
  Note* length_ = nullptr;
  QCheckBox* holdsBoth_ = nullptr;
  QPushButton* showsMore_ = nullptr;
  QWidget* more_ = nullptr;
};

}  // namespace noisefloor::ui
