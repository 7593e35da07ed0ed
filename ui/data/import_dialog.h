#pragma once

#include <map>

#include <QDialog>

#include "ui/experiment/experiment_draft.h"

class QComboBox;
class QGridLayout;
class QListWidget;
class QProgressBar;
class QTableView;

namespace noisefloor::ui {

class ClassBalance;
class EncodingPicker;
class Label;
class Note;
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
  QGridLayout* makeSettings();
  QWidget* makeQuestion(const QString& name, const QString& tip, QComboBox*& answers);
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
  QGridLayout* grid_ = nullptr;
  QWidget* labelRow_ = nullptr;
  QComboBox* label_ = nullptr;
  QWidget* personRow_ = nullptr;
  QComboBox* person_ = nullptr;
  std::vector<Json> personAnswers_;
  EncodingPicker* encoding_ = nullptr;
  std::vector<std::pair<std::string, SettingField*>> fields_;
  SchemaModel* schema_;
  QTableView* columns_ = nullptr;
  QListWidget* pictures_ = nullptr;
  ClassBalance* balance_;
  Note* problem_;
  Note* warnings_;
  Note* remarks_;
  QProgressBar* progress_;
  QPushButton* declare_ = nullptr;
  QPushButton* use_ = nullptr;
};

}  // namespace noisefloor::ui
