#pragma once

#include <QEvent>
#include <QPainter>
#include <QWidget>

namespace noisefloor::ui {

/// Dims its parent while it is shown, and lets the mouse through. An opacity effect cannot do this,
/// because a chart repaints past such an effect and is then seen twice.
class Veil : public QWidget {
 public:
  explicit Veil(QWidget* parent) : QWidget(parent) {
    setAttribute(Qt::WA_TransparentForMouseEvents);
    parent->installEventFilter(this);
    hide();
  }

 protected:
  bool eventFilter(QObject* /*watched*/, QEvent* event) override {
    if (event->type() == QEvent::Resize) resize(parentWidget()->size());
    return false;
  }
  void showEvent(QShowEvent* /*event*/) override { raise(); }
  void paintEvent(QPaintEvent* /*event*/) override {
    QPainter painter(this);
    painter.setOpacity(0.55);
    painter.fillRect(rect(), palette().window());
  }
};

}  // namespace noisefloor::ui
