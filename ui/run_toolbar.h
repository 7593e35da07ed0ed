#pragma once

#include <QToolBar>

#include "ui/device_picker.h"
#include "ui/train/train_page.h"
#include "ui/widgets/page_commands.h"

namespace noisefloor::ui {

/// Run, Pause, Step and Stop, and the choice of mode and device.
class RunToolbar : public QToolBar {
  Q_OBJECT

 public:
  /// `pages` goes at the bar's start. `commands` gives those of the page that is shown.
  RunToolbar(TrainPage& train, QWidget* pages, std::function<PageCommands()> commands);

  RunOptions options() const;
  QAction* ledgerAction() const { return ledger_; }
  QList<QAction*> runActions() const { return {run_, pause_, step_, stop_}; }

  /// Call it when the page or its commands have changed.
  void updateActions();
  /// Hides the mode and the device, or shows them again.
  void setPresenting(bool isPresenting);

 protected:
  void changeEvent(QEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;

 private:
  QAction* addRunAction(const QString& text, const QKeySequence& keys, const QString& tip,
                        std::function<void()> PageCommands::* command);
  void addModes();
  void chooseMode(int index);
  void updateIcons();
  /// In a narrow window, Pause, Step and Stop show only their icons.
  void fit();

  TrainPage& train_;
  std::function<PageCommands()> commands_;
  QList<QAction*> setup_;
  bool isRunPrimary_ = false;
  QAction* ledger_ = nullptr;
  QComboBox* mode_ = nullptr;
  QAction* run_ = nullptr;
  QAction* pause_ = nullptr;
  QAction* step_ = nullptr;
  QAction* stop_ = nullptr;
  DevicePicker* device_ = nullptr;
};

}  // namespace noisefloor::ui
