#include "ui/run_toolbar.h"

#include <QComboBox>
#include <QEvent>
#include <QToolButton>

#include "engine/spec/settings.h"
#include "ui/base/text.h"
#include "ui/runs/ledger_dialog.h"
#include "ui/widgets/dialogs.h"

namespace noisefloor::ui {
namespace {

QWidget* spacer(int width) {
  auto* widget = new QWidget;
  widget->setMinimumWidth(width);
  if (width == 0) widget->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Preferred);
  return widget;
}

}  // namespace

RunToolbar::RunToolbar(TrainPage& train, QWidget* pages) : QToolBar("Run"), train_(train) {
  setObjectName("toolbar");
  setMovable(false);
  toggleViewAction()->setVisible(false);
  setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
  setIconSize({16, 16});
  addWidget(spacer(gap));
  addWidget(pages);
  addWidget(spacer(3 * gap));

  run_ = addRunAction("&Run", Qt::CTRL | Qt::Key_R,
                      "Start the experiment, or go on with a paused run");
  pause_ = addRunAction("&Pause", Qt::CTRL | Qt::Key_P, "Wait after the current step");
  step_ = addRunAction("S&tep", Qt::CTRL | Qt::Key_T, "Take one step and pause");
  stop_ = addRunAction("&Stop", Qt::CTRL | Qt::Key_Period, "End the run and keep its model");
  connect(run_, &QAction::triggered, this, [this] {
    Q_EMIT invoked();
    train_.run(options());
  });
  connect(step_, &QAction::triggered, this, [this] {
    Q_EMIT invoked();
    train_.step(options());
  });
  connect(pause_, &QAction::triggered, &train.controller(), &RunController::pause);
  connect(stop_, &QAction::triggered, &train.controller(), &RunController::stop);
  connect(&train.controller(), &RunController::stateChanged, this, &RunToolbar::updateActions);

  addWidget(spacer(0));
  addModes();
  addWidget(spacer(gap));
  addWidget(device_ = new DevicePicker);
  addWidget(spacer(gap / 2));
  updateIcons();
  updateActions();
}

QAction* RunToolbar::addRunAction(const QString& text, const QKeySequence& keys,
                                  const QString& tip) {
  QAction* action = addAction(text);
  action->setObjectName(action->iconText().toLower());
  action->setShortcut(keys);
  action->setToolTip(QString("%1 (%2)").arg(tip, keys.toString(QKeySequence::NativeText)));
  return action;
}

void RunToolbar::addModes() {
  ledger_ = addAction("&Ledger…", this, [this] {
    reportFailure(this, "The ledger could not be opened.", [&] {
      (new LedgerDialog(train_.runs().folder(), train_.draft().data().get(), window()))->open();
    });
  });
  ledger_->setObjectName("ledger");
  qobject_cast<QToolButton*>(widgetForAction(ledger_))->setAutoRaise(false);
  ledger_->setToolTip("What all the certified runs on this data have spent, and the cap on that");
  ledger_->setIconText("Ledger…");
  addWidget(spacer(gap));
  addWidget(mode_ = new QComboBox);
  mode_->setObjectName("mode");
  mode_->setAccessibleName("Mode");
  mode_->setToolTip(toolTipText(qs(experiment_setting("privacy.mode").help +
                                   " Steerable: " + experiment_setting("privacy.steerable").help)));
  mode_->addItems({"Explore", "Release", "Release, steerable"});
  connect(mode_, &QComboBox::activated, this, &RunToolbar::chooseMode);
  connect(&train_.draft(), &ExperimentDraft::changed, this, &RunToolbar::updateActions);
}

void RunToolbar::chooseMode(int index) {
  Experiment experiment =
      index == 0 ? train_.draft().experiment() : as_release(train_.draft().experiment());
  if (index == 0) experiment.privacy.mode = "explore";
  experiment.privacy.steerable = index == 2;
  train_.open(experiment);
  Q_EMIT train_.draft().edited("privacy.mode");
  updateActions();
}

RunOptions RunToolbar::options() const {
  RunOptions options = device_->options();
  options.workspace = train_.runs().folder();
  return options;
}

void RunToolbar::updateActions() {
  using enum RunController::State;
  const auto state = train_.controller().state();
  run_->setEnabled(state == idle || state == paused);
  pause_->setEnabled(state == running);
  step_->setEnabled(state == idle || state == paused || state == running);
  stop_->setEnabled(state != idle && state != stopping);
  device_->setEnabled(state == idle);
  mode_->setEnabled(state == idle);
  const PrivacySpec& privacy = train_.draft().experiment().privacy;
  mode_->setCurrentIndex(privacy.steerable ? 2 : privacy.mode == "release" ? 1 : 0);
}

void RunToolbar::updateIcons() {
  for (int i = 0; QAction* action : runActions())
    action->setIcon(glyphIcon(static_cast<Glyph>(i++)));
}

void RunToolbar::changeEvent(QEvent* event) {
  QToolBar::changeEvent(event);
  if (event->type() == QEvent::PaletteChange && stop_ != nullptr) updateIcons();
}

}  // namespace noisefloor::ui
