#pragma once

#include <QComboBox>
#include <QStylePainter>

namespace noisefloor::ui {

/// Shortens an entry that is too long in its middle, so that a file's name keeps its ending.
class ElidingComboBox : public QComboBox {
 protected:
  void paintEvent(QPaintEvent* /*event*/) override {
    QStylePainter painter(this);
    QStyleOptionComboBox option;
    initStyleOption(&option);
    painter.drawComplexControl(QStyle::CC_ComboBox, option);
    const QRect field =
        style()->subControlRect(QStyle::CC_ComboBox, &option, QStyle::SC_ComboBoxEditField, this);
    option.currentText =
        fontMetrics().elidedText(option.currentText, Qt::ElideMiddle, field.width() - 2);
    painter.drawControl(QStyle::CE_ComboBoxLabel, option);
  }
};

}  // namespace noisefloor::ui
