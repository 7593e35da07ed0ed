#pragma once

#include <map>

#include <QDialog>

#include "ui/experiment/experiment_draft.h"

class QComboBox;
class QListWidget;
class QProgressBar;
class QTableView;
class QToolButton;

namespace noisefloor::ui {

class ClassBalance;
class EncodingPicker;
class Label;
class Note;
class Notices;
class RunController;
class SchemaModel;
class SettingField;

/// Shows how the draft's data is read, and lets the user change that. The run thread reads the data
/// again after each change. Cancel restores the experiment as it was.
class ImportDialog : public QDialog {
  Q_OBJECT

 public:
  ImportDialog(ExperimentDraft& draft, RunController& controller, QWidget* parent);

  /// Opens on the draft's data, or on the file or folder at `path` in its place.
  void review(const QString& path = {});

  void accept() override;
  void reject() override;

 private:
  QWidget* makeQuestions();
  QWidget* makeQuestion(const char* name, const QString& question, const QString& why,
                        QComboBox*& answers);
  QWidget* makeOptions();
  /// Unfolds the control for a setting, and gives it the focus.
  void reveal(const std::string& key);
  QLayout* makeViews();
  void displayPersons();
  /// The remarks on the data, and what the noisy preparation makes of it.
  void displayRemarks();
  void askForClasses();
  /// The latest summary of the data. For a table that was refused, it is what had been read before
  /// the error.
  std::shared_ptr<const DataSummary> known() const;
  void display();
  void displaySettings();
  void displayRecords();

  ExperimentDraft& draft_;
  Experiment before_;
  bool isNew_ = false;
  std::shared_ptr<const DataSummary> shown_;

  Label* title_;
  Note* facts_;
  QComboBox* label_ = nullptr;
  QComboBox* public_ = nullptr;
  QComboBox* person_ = nullptr;
  std::vector<Json> personAnswers_;
  QToolButton* showsMore_ = nullptr;
  QWidget* more_ = nullptr;
  std::string asked_;  ///< The setting that the data's last problem was about.
  EncodingPicker* encoding_ = nullptr;
  std::vector<std::pair<std::string, SettingField*>> fields_;
  SchemaModel* schema_;
  QTableView* columns_ = nullptr;
  QListWidget* pictures_ = nullptr;
  ClassBalance* balance_;
  Notices* notices_;
  QProgressBar* progress_;
  QPushButton* use_ = nullptr;
};

}  // namespace noisefloor::ui
