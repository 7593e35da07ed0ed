#pragma once

#include <QtWidgets>

#include "ui/charts/chart_view.h"
#include "ui/widgets/labels.h"

// Finds text that is cut off, and charts that are squeezed, in whatever a window shows.
namespace noisefloor::testing {

/// What is wrong with the way one widget shows its own content; empty if nothing is.
inline QString layoutFaultOf(QWidget* widget) {
  if (const auto* label = qobject_cast<QLabel*>(widget);
      label != nullptr && !label->text().isEmpty()) {
    const bool isCut = label->wordWrap() ? label->heightForWidth(label->width()) > label->height()
                                         : label->sizeHint().width() > label->width() ||
                                               label->sizeHint().height() > label->height();
    return isCut ? label->text() : "";
  }
  if (const auto* button = qobject_cast<QAbstractButton*>(widget)) {
    if (button->objectName() == "qt_toolbar_ext_button") return "the toolbar's end";
    return button->fontMetrics().horizontalAdvance(button->text().remove('&')) > button->width() &&
                   button->icon().isNull()
               ? button->text()
               : "";
  }
  if (const auto* box = qobject_cast<QComboBox*>(widget))
    return box->fontMetrics().horizontalAdvance(box->currentText()) + 22 > box->width()
               ? box->currentText()
               : "";
  if (const auto* chart = qobject_cast<ui::ChartView*>(widget)) {
    const double line = chart->fontMetrics().height();
    const QRectF plot = chart->plotArea();
    return plot.width() < 6 * line || plot.height() < 2.5 * line
               ? "the sliver of " + chart->content().title
           : chart->content().isEmpty() ? "the empty " + chart->content().title
                                        : "";
  }
  if (const auto* text = qobject_cast<QTextBrowser*>(widget))
    return text->verticalScrollBar()->maximum() > 0 ? text->toPlainText() : "";
  if (const auto* list = qobject_cast<QListWidget*>(widget))
    return list->verticalScrollBar()->maximum() > 0 ? "the list " + list->accessibleName() : "";
  if (const auto* table = qobject_cast<QTableView*>(widget)) {
    for (int column = 0; column < table->model()->columnCount(); ++column) {
      const int needed = static_cast<const QAbstractItemView*>(table)->sizeHintForColumn(column);
      if (!table->isColumnHidden(column) && needed > table->columnWidth(column))
        return QString("column %1 of %2").arg(column + 1).arg(table->accessibleName());
    }
  }
  return {};
}

inline QStringList layoutFaultsOf(QWidget& window) {
  static QStringList faults;
  faults.clear();
  QLoggingCategory::setFilterRules(QString(ui::cutTextCategory) + ".debug=true");
  const QtMessageHandler usual = qInstallMessageHandler(
      [](QtMsgType, const QMessageLogContext&, const QString& text) { faults << text; });
  window.grab();
  qInstallMessageHandler(usual);
  QLoggingCategory::setFilterRules({});
  for (QWidget* widget : window.findChildren<QWidget*>()) {
    if (!widget->isVisible() || widget->window() != &window) continue;
    faults << layoutFaultOf(widget);
    const QWidget* parent = widget->parentWidget();
    const bool isScrolled = parent->objectName() == "qt_scrollarea_viewport";
    if (widget->geometry().right() > parent->width() ||
        (!isScrolled && widget->geometry().bottom() > parent->height()))
      faults << QString("%1 %2, past its parent's edge")
                    .arg(widget->metaObject()->className(), widget->objectName());
  }
  faults.removeAll("");
  faults.removeDuplicates();
  return faults;
}

}  // namespace noisefloor::testing
