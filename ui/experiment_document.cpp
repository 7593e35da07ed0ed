#include "ui/experiment_document.h"

#include <QFileDialog>

#include "engine/spec/experiment_file.h"
#include "ui/base/text.h"
#include "ui/widgets/dialogs.h"
#include "ui/widgets/file_lists.h"

namespace noisefloor::ui {

ExperimentDocument::ExperimentDocument(TrainPage& train, QWidget& window)
    : train_(train), window_(window) {
  connect(&train.draft(), &ExperimentDraft::edited, this,
          [this] { window_.setWindowModified(true); });
}

void ExperimentDocument::setPath(const QString& path) {
  path_ = path;
  if (!path.isEmpty()) noteRecentFile(QFileInfo(path).absoluteFilePath());
  window_.setWindowTitle((path.isEmpty() ? "Untitled" : QFileInfo(path).fileName()) +
                         "[*] – Noisefloor");
  window_.setWindowModified(false);
}

void ExperimentDocument::reset() { adopt(default_experiment()); }

bool ExperimentDocument::open(const QString& path) {
  return reportFailure(&window_, "The experiment was not opened.", [&] {
    train_.open(read_experiment(path.toStdString()));
    // An example is a starting point, and is not saved over.
    const QString whole = QFileInfo(path).absoluteFilePath();
    setPath(whole.startsWith(qs(resource_folder().string())) ? QString() : whole);
  });
}

bool ExperimentDocument::saveTo(const QString& path) {
  return train_.commit() && reportFailure(&window_, "The experiment was not saved.", [&] {
           // With its defaults written out, the file means the same after a preset is tuned again.
           const Experiment experiment = train_.draft().withLastingDefaults();
           check_experiment(experiment);
           write_experiment(path.toStdString(), experiment);
           setPath(path);
         });
}

bool ExperimentDocument::save() { return path_.isEmpty() ? saveAs() : saveTo(path_); }

bool ExperimentDocument::saveAs() {
  const QString path = askWhereToSave(
      &window_, "Save experiment", path_.isEmpty() ? "experiment.noisefloor.json" : path_, "json");
  return !path.isEmpty() && saveTo(path);
}

bool ExperimentDocument::mayDiscard() {
  const bool holdsWork = !path_.isEmpty() || !train_.draft().experiment().model.layers.is_null();
  if (!holdsWork || !window_.isWindowModified()) return true;
  const auto answer = ask(&window_, QMessageBox::Question, "Save the changes to the experiment?",
                          QMessageBox::Save | QMessageBox::Discard | QMessageBox::Cancel);
  return answer == QMessageBox::Discard || (answer == QMessageBox::Save && save());
}

void ExperimentDocument::askToOpen() {
  const QString path = QFileDialog::getOpenFileName(&window_, "Open experiment", path_,
                                                    "Experiments (*.json);;All files (*)");
  if (!path.isEmpty()) open(path);
}

void ExperimentDocument::adopt(const Experiment& experiment) {
  train_.open(experiment);
  setPath({});
}

}  // namespace noisefloor::ui
