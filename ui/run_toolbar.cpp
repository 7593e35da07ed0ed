#include "ui/run_toolbar.h"

#include <QComboBox>
#include <QEvent>
#include <QToolButton>

#include "engine/spec/settings.h"
#include "ui/base/text.h"
#include "ui/base/text_scale.h"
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

RunToolbar::RunToolbar(TrainPage& train, QWidget* pages, std::function<PageCommands()> commands)
    : QToolBar("Run"), train_(train), commands_(std::move(commands)) {
  setObjectName("toolbar");
  setMovable(false);
  toggleViewAction()->setVisible(false);
  setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
  setIconSize({16, 16});
  addWidget(spacer(gap));
  addWidget(pages);
  addWidget(spacer(2 * gap));

  run_ = addRunAction("&Run", Qt::CTRL | Qt::Key_R, {}, &PageCommands::run);
  pause_ = addRunAction("&Pause", Qt::CTRL | Qt::Key_P, "Wait after the current step",
                        &PageCommands::pause);
  step_ =
      addRunAction("S&tep", Qt::CTRL | Qt::Key_T, "Take one step and pause", &PageCommands::step);
  stop_ = addRunAction("&Stop", Qt::CTRL | Qt::Key_Period, "End it, and keep what it has done",
                       &PageCommands::stop);
  qobject_cast<QToolButton*>(widgetForAction(run_))->setAutoRaise(false);
  connect(&train.controller(), &RunController::stateChanged, this, &RunToolbar::updateActions);

  addWidget(spacer(0));
  const qsizetype first = actions().size();
  addModes();
  addWidget(spacer(gap));
  addWidget(device_ = new DevicePicker);
  setup_ = actions().sliced(first);
  addWidget(spacer(gap / 2));
}

QAction* RunToolbar::addRunAction(const QString& text, const QKeySequence& keys, const QString& tip,
                                  std::function<void()> PageCommands::* command) {
  QAction* action = addAction(text);
  action->setObjectName(action->iconText().toLower());
  action->setShortcut(keys);
  action->setToolTip(QString("%1 (%2)").arg(tip, keys.toString(QKeySequence::NativeText)));
  connect(action, &QAction::triggered, this, [this, command] {
    if (const std::function<void()> act = commands_().*command) act();
  });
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
  const PageCommands commands = commands_();
  run_->setEnabled(commands.run != nullptr);
  run_->setToolTip(commands.whatRunDoes + " (" +
                   run_->shortcut().toString(QKeySequence::NativeText) + ')');
  pause_->setEnabled(commands.pause != nullptr);
  step_->setEnabled(commands.step != nullptr);
  stop_->setEnabled(commands.stop != nullptr);
  if (std::exchange(isRunPrimary_, commands.isRunPrimary) != commands.isRunPrimary) updateIcons();
  device_->setEnabled(!train_.controller().isActive());
  mode_->setEnabled(!train_.controller().isActive());
  const PrivacySpec& privacy = train_.draft().experiment().privacy;
  mode_->setCurrentIndex(privacy.steerable ? 2 : privacy.mode == "release" ? 1 : 0);
}

void RunToolbar::updateIcons() {
  setPrimary(widgetForAction(run_), isRunPrimary_);
  for (int i = 0; QAction* action : runActions())
    action->setIcon(glyphIcon(static_cast<Glyph>(i++), action == run_ && isRunPrimary_));
}

void RunToolbar::setPresenting(bool isPresenting) {
  for (QAction* action : setup_) action->setVisible(!isPresenting);
  fit();
}

void RunToolbar::fit() {
  setIconSize(QSize(16, 16) * textScale());
  for (const auto style : {Qt::ToolButtonTextBesideIcon, Qt::ToolButtonIconOnly}) {
    for (QAction* action : {pause_, step_, stop_})
      qobject_cast<QToolButton*>(widgetForAction(action))->setToolButtonStyle(style);
    if (sizeHint().width() <= width()) return;
  }
}

void RunToolbar::resizeEvent(QResizeEvent* event) {
  QToolBar::resizeEvent(event);
  fit();
}

void RunToolbar::changeEvent(QEvent* event) {
  QToolBar::changeEvent(event);
  if (event->type() == QEvent::PaletteChange && stop_ != nullptr) updateIcons();
  if (event->type() == QEvent::FontChange)
    QMetaObject::invokeMethod(this, &RunToolbar::fit, Qt::QueuedConnection);
}

}  // namespace noisefloor::ui
