#pragma once

#include <QHeaderView>
#include <QTableView>

#include "ui/base/theme.h"

namespace noisefloor::ui {

/// Gives a table the common look. `widths` are multiples of `gap`. Without them, each column is as
/// wide as its cells. The last column takes what is left.
inline void styleTable(QTableView* table, const QString& name,
                       std::initializer_list<int> widths = {}) {
  table->setAccessibleName(name);
  table->setTabKeyNavigation(false);
  table->setWordWrap(false);
  table->setShowGrid(false);
  table->setAlternatingRowColors(true);
  table->setHorizontalScrollMode(QAbstractItemView::ScrollPerPixel);
  table->verticalHeader()->setMinimumSectionSize(0);
  table->verticalHeader()->setDefaultSectionSize(table->fontMetrics().height() + gap - 2);
  table->horizontalHeader()->setStretchLastSection(true);
  table->horizontalHeader()->setHighlightSections(false);
  table->horizontalHeader()->setDefaultAlignment(Qt::AlignLeft | Qt::AlignVCenter);
  if (widths.size() == 0) {
    table->horizontalHeader()->setResizeContentsPrecision(50);
    table->horizontalHeader()->setSectionResizeMode(QHeaderView::ResizeToContents);
  }
  for (int column = 0; const int width : widths) table->setColumnWidth(column++, width * gap);
}

}  // namespace noisefloor::ui
