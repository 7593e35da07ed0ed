#include "ui/learn/magnifier.h"

#include <QLayout>

namespace noisefloor::ui {

Magnifier::Magnifier(QWidget& root, double factor) {
  for (QWidget* widget : root.findChildren<QWidget*>() + QWidgetList{&root}) {
    Original& original = originals_.emplace_back(widget);
    if (widget == &root || widget->testAttribute(Qt::WA_SetFont)) original.font = widget->font();
    // A widget with a layout gets its minimum size from the layout, so it is skipped unless its
    // height is limited.
    if (widget->layout() == nullptr || widget->maximumHeight() < QWIDGETSIZE_MAX)
      original.limits = {widget->minimumSize(), widget->maximumSize()};
  }
  for (const auto& [widget, font, limits] : originals_) {
    if (QFont larger = font.value_or(QFont()); font) {
      larger.setPointSizeF(font->pointSizeF() * factor);
      widget->setFont(larger);
    }
    if (!limits) continue;
    widget->setMaximumSize((limits->second * factor).boundedTo({QWIDGETSIZE_MAX, QWIDGETSIZE_MAX}));
    widget->setMinimumSize(limits->first * factor);
  }
}

Magnifier::~Magnifier() {
  for (const auto& [widget, font, limits] : originals_) {
    if (widget == nullptr) continue;
    if (font) {
      QFont usual = *font;
      usual.setPointSizeF(font->pointSizeF());
      widget->setFont(usual);
    }
    if (!limits) continue;
    widget->setMinimumSize(limits->first);
    widget->setMaximumSize(limits->second);
  }
}

}  // namespace noisefloor::ui
