#pragma once

#include "ui/train/train_page.h"

namespace noisefloor::ui {

/// Opens and saves the Train page's experiment, and tracks its file and unsaved changes.
class ExperimentDocument : public QObject {
 public:
  /// `window` gets the file's name in its title, and is the parent of dialogs.
  ExperimentDocument(TrainPage& train, QWidget& window);

  /// Each of these reports its own failure in a dialog, and then returns false.
  bool open(const QString& path);
  bool saveTo(const QString& path);
  bool save();
  bool saveAs();
  /// Offers to save changes to a file. False if the user cancels.
  bool mayDiscard();

  void reset();
  void askToOpen();
  /// Opens an experiment that has no file.
  void adopt(const Experiment& experiment);

 private:
  void setPath(const QString& path);

  TrainPage& train_;
  QWidget& window_;
  QString path_;
};

}  // namespace noisefloor::ui
