#include "ui/presenter.h"

#include <QAction>
#include <QApplication>
#include <QEvent>
#include <QMainWindow>
#include <QMenuBar>
#include <QStackedWidget>
#include <QStatusBar>

#include "ui/base/text_scale.h"
#include "ui/widgets/even_grid.h"
#include "ui/widgets/side_panel.h"

namespace noisefloor::ui {
namespace {

/// Puts `widget` in the layout where `old` is. It stays hidden if it was.
void replaceWidget(QWidget* old, QWidget* widget) {
  const bool isHidden = widget->isHidden();
  const std::unique_ptr<QLayoutItem> item(
      old->parentWidget()->layout()->replaceWidget(old, widget));
  widget->setHidden(isHidden);
}

}  // namespace

Presenter::Presenter(QMainWindow& window, QStackedWidget& pages)
    : QObject(&window),
      window_(window),
      pages_(pages),
      strip_(new QWidget),
      present_(window.addAction("&Present", Qt::Key_F5)),
      controls_(window.addAction("Controls", Qt::Key_F6)),
      leave_(window.addAction("Leave", Qt::Key_Escape)) {
  present_->setObjectName("present");
  controls_->setObjectName("controls");
  controls_->setToolTip("Show or fold away this page's controls (F6)");
  leave_->setToolTip("Leave Present mode (Esc)");
  for (QAction* action : {present_, controls_}) action->setCheckable(true);
  for (QAction* action : {controls_, leave_}) action->setVisible(false);
  (new EvenGrid(strip_, 3, EvenGrid::Cells::fit))->setContentsMargins(2 * gap, gap, 2 * gap, 0);
  strip_->setObjectName("control strip");
  strip_->hide();
  window.installEventFilter(this);
  connect(present_, &QAction::toggled, this, &Presenter::setPresenting);
  connect(controls_, &QAction::toggled, this, &Presenter::fillStrip);
  connect(&pages, &QStackedWidget::currentChanged, this, &Presenter::fillStrip);
  connect(leave_, &QAction::triggered, this, [this] { present_->setChecked(false); });
}

void Presenter::setTextSize(double scale) {
  textSize_ = scale;
  scaleText();
}

bool Presenter::eventFilter(QObject* /*watched*/, QEvent* event) {
  if (event->type() == QEvent::Resize && present_->isChecked())
    QMetaObject::invokeMethod(this, &Presenter::scaleText, Qt::QueuedConnection);
  return false;
}

void Presenter::scaleText() {
  if (!present_->isChecked()) return setTextScale(textSize_);
  // Every page is whole in this many lines of text each way.
  constexpr QSizeF needed(58, 42);
  const double line = QFontMetricsF(QApplication::font()).height() / textScale();
  const double fits =
      std::min(window_.width() / needed.width(), window_.height() / needed.height()) / line;
  setTextScale(std::clamp(std::floor(10 * fits) / 10, 1.0, 3.0));
}

void Presenter::setPresenting(bool isPresenting) {
  for (SidePanel* panel : pages_.findChildren<SidePanel*>()) panel->setVisible(!isPresenting);
  window_.menuBar()->setVisible(!isPresenting);
  window_.statusBar()->setVisible(!isPresenting);
  for (QAction* action : {controls_, leave_}) action->setVisible(isPresenting);
  window_.centralWidget()->layout()->setContentsMargins(isPresenting ? gap : 0, 0, 0,
                                                        isPresenting ? gap : 0);
  fillStrip();
  scaleText();
  window_.setWindowState(window_.windowState().setFlag(Qt::WindowFullScreen, isPresenting));
  pages_.currentWidget()->setFocus();
}

void Presenter::fillStrip() {
  for (const auto& [control, place] : std::exchange(moved_, {})) {
    strip_->layout()->removeWidget(control);
    replaceWidget(place, control);
    delete place;
  }
  const auto* panel = pages_.currentWidget()->findChild<SidePanel*>();
  controls_->setEnabled(panel != nullptr);
  if (panel != nullptr && present_->isChecked() && controls_->isChecked()) {
    for (QWidget* control : panel->essentials()) {
      const bool isHidden = control->isHidden();
      replaceWidget(control, moved_.emplace_back(control, new QWidget).place);
      strip_->layout()->addWidget(control);
      control->setHidden(isHidden);
    }
  }
  strip_->setVisible(!moved_.empty());
}

}  // namespace noisefloor::ui
