#pragma once

#include <QWidget>

#include "ui/experiment/experiment_draft.h"

class QComboBox;
class QPushButton;

namespace noisefloor::ui {

class DataPreview;
class Note;

/// The form's rows for the data: its source, a preview, and any warnings or errors.
class DataSection : public QWidget {
  Q_OBJECT

 public:
  explicit DataSection(ExperimentDraft& draft);

  void display();
  void showLoading(const QString& message);
  void showProblem(const QString& message);

  /// Asks for a file or a folder, and then for a review of it.
  void askToOpen(bool wantsFolder);

 Q_SIGNALS:
  /// Asks for the import dialog on the data at `path`, or on the draft's data if `path` is empty.
  void wantsReview(const QString& path);

 private:
  void choose(int index);
  void download();

  ExperimentDraft& draft_;
  QComboBox* source_;
  QPushButton* review_;
  DataPreview* preview_;
  Note* facts_;
  Note* problem_;
  QPushButton* download_;
};

}  // namespace noisefloor::ui
