#pragma once

#include <QWidget>

#include "ui/experiment/experiment_draft.h"

class QComboBox;
class QPushButton;

namespace noisefloor::ui {

class Note;

/// The form's rows for the model: its preset or pretrained model, the Edit button, and any error.
class ModelSection : public QWidget {
 public:
  explicit ModelSection(ExperimentDraft& draft);

  void display();
  void showProblem(const QString& problem);

 private:
  void listChoices();
  void choose(int index);
  void askForPretrained(bool wantsFolder);
  void download();
  void edit();
  void displayFacts();

  ExperimentDraft& draft_;
  QComboBox* preset_;
  QPushButton* edit_;
  QPushButton* fix_;
  QPushButton* download_;
  Note* facts_;
  Note* problem_;
  std::optional<LayerError> fault_;
};

}  // namespace noisefloor::ui
