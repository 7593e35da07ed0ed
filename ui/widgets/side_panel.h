#pragma once

#include <QScrollArea>
#include <QVBoxLayout>

#include "ui/base/theme.h"

namespace noisefloor::ui {

/// A column of form rows that scrolls if the window is short.
class SidePanel : public QScrollArea {
  Q_OBJECT

 public:
  explicit SidePanel(const QString& name) : rows(new QVBoxLayout) {
    auto* content = new QWidget;
    auto* outer = new QVBoxLayout(content);
    outer->setContentsMargins(gap * 3 / 2, 0, gap, gap);
    outer->addLayout(rows);
    outer->addStretch();
    rows->setSpacing(5);
    setWidget(content);
    setWidgetResizable(true);
    setFrameShape(QFrame::NoFrame);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setFocusPolicy(Qt::NoFocus);
    setAccessibleName(name);
    setMinimumWidth(fontMetrics().horizontalAdvance('0') * 40);
  }

  QSize sizeHint() const override { return {minimumWidth() + 2 * gap, 400}; }

  /// The few controls that stay within reach in Present mode, when the panel is hidden.
  const QWidgetList& essentials() const { return essentials_; }

 protected:
  void addEssential(QWidget* control) { essentials_ << control; }

  QVBoxLayout* rows;

 private:
  QWidgetList essentials_;
};

}  // namespace noisefloor::ui
