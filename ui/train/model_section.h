#pragma once

#include <QWidget>

#include "ui/experiment/experiment_draft.h"

class QComboBox;
class QPushButton;

namespace noisefloor::ui {

class Note;

/// The form's rows for the model: which one it is, the Edit button, and any error.
class ModelSection : public QWidget {
 public:
  explicit ModelSection(ExperimentDraft& draft);

  void display();
  /// Makes a .pt2 file the model, after asking if that would replace the user's own layers.
  void useFile(const QString& path);
  void showProblem(const QString& problem);

 private:
  void listChoices();
  void choose(int index);
  bool mayReplaceModel();
  void askForFile();
  void askForPretrained(bool wantsFolder);
  void download();
  void edit();
  void displayFacts();

  ExperimentDraft& draft_;
  QComboBox* preset_;
  QPushButton* edit_;
  QPushButton* fix_;
  QPushButton* download_;
  QWidget* batchNorm_;  ///< The offer of what can take BatchNorm's place.
  Note* facts_;
  Note* problem_;
  std::optional<LayerError> fault_;
};

}  // namespace noisefloor::ui
