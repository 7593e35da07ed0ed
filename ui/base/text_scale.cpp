#include "ui/base/text_scale.h"

#include <QApplication>
#include <QHeaderView>
#include <QPointer>

namespace noisefloor::ui {
namespace {

double systemPointSize() {
  static const double size = QApplication::font().pointSizeF();
  return size;
}

QFont resized(QFont font, double ratio) {
  font.setPointSizeF(font.pointSizeF() * ratio);
  return font;
}

}  // namespace

double textScale() { return QApplication::font().pointSizeF() / systemPointSize(); }

double magnification(const QFont& font) {
  return std::max(font.pointSizeF() / systemPointSize(), 1.0);
}

void setTextScale(double scale) {
  const double ratio = scale / textScale();
  if (std::abs(ratio - 1) < 1e-3) return;
  // All fonts are read before any is set, since a widget passes its font on to its children.
  QList<std::pair<QPointer<QWidget>, QFont>> fonts;
  for (QWidget* widget : QApplication::allWidgets()) {
    if (widget->testAttribute(Qt::WA_SetFont))
      fonts.append({widget, resized(widget->font(), ratio)});
    if (auto* header = qobject_cast<QHeaderView*>(widget);
        header != nullptr && header->orientation() == Qt::Vertical)
      header->setDefaultSectionSize(qRound(header->defaultSectionSize() * ratio));
    if (widget->isWindow()) continue;
    const auto limit = [&](int most) {
      return most < QWIDGETSIZE_MAX ? qRound(most * ratio) : most;
    };
    const QSize least = widget->minimumSize() * ratio;
    widget->setMaximumSize(limit(widget->maximumWidth()), limit(widget->maximumHeight()));
    if (!least.isNull()) widget->setMinimumSize(least);
  }
  QApplication::setFont(resized(QApplication::font(), ratio));
  for (const auto& [widget, font] : fonts) {
    if (widget != nullptr) widget->setFont(font);
  }
}

}  // namespace noisefloor::ui
