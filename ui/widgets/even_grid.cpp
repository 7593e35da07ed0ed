#include "ui/widgets/even_grid.h"

#include "ui/base/theme.h"

namespace noisefloor::ui {

EvenGrid::EvenGrid(QWidget* parent, int mostColumns, Cells cells)
    : QLayout(parent), mostColumns_(mostColumns), cells_(cells) {
  setContentsMargins({});
}

EvenGrid::~EvenGrid() { qDeleteAll(items_); }

QList<QList<QLayoutItem*>> EvenGrid::rows(int columns) const {
  QList<QList<QLayoutItem*>> rows;
  for (QLayoutItem* item : items_) {
    if (item->isEmpty()) continue;
    if (rows.empty() || rows.back().size() == columns) rows.emplace_back();
    rows.back().append(item);
  }
  return rows;
}

int EvenGrid::columnsFor(QSize room) const {
  if (cells_ == Cells::fit || room.isEmpty()) return mostColumns_;
  constexpr double bestShape = 1.25;
  const auto oddness = [&](int columns) {
    const auto all = rows(columns);
    if (all.empty()) return 0.0;
    const double shape = 1.0 * room.width() / static_cast<double>(all[0].size()) / room.height() *
                         static_cast<double>(all.size());
    return std::abs(std::log(shape / bestShape));
  };
  int best = mostColumns_;
  for (int columns = mostColumns_ - 1; columns > 0; --columns) {
    if (oddness(columns) < oddness(best) && sizeWith(columns).height() <= room.height())
      best = columns;
  }
  return best;
}

QSize EvenGrid::sizeWith(int columns) const {
  QSize size(0, 0);
  for (const auto& row : rows(columns)) {
    QSize cell(0, 0);
    for (const QLayoutItem* item : row) cell = cell.expandedTo(item->minimumSize());
    size = {std::max(size.width(), static_cast<int>(row.size()) * (cell.width() + gap) - gap),
            size.height() + cell.height() + (size.isNull() ? 0 : gap)};
  }
  return size;
}

void EvenGrid::setGeometry(const QRect& bounds) {
  QLayout::setGeometry(bounds);
  arrange(bounds, true);
}

int EvenGrid::arrange(const QRect& bounds, bool moves) const {
  const bool fills = cells_ == Cells::fill;
  const QRect room = bounds.marginsRemoved(contentsMargins());
  const auto all = rows(columnsFor(room.size()));
  const int across = fills ? gap : 3 * gap;
  int top = room.top();
  for (const auto& row : all) {
    const int columns = fills ? static_cast<int>(row.size()) : mostColumns_;
    const auto left = [&](int column) {
      return room.left() + column * (room.width() + across) / columns;
    };
    const int width = left(1) - left(0) - across;
    const auto needed = [&](const QLayoutItem* item) {
      return fills ? (room.height() + gap) / static_cast<int>(all.size()) - gap
             : item->hasHeightForWidth() ? item->heightForWidth(width)
                                         : item->sizeHint().height();
    };
    int height = 0;
    for (int column = 0; QLayoutItem* item : row) {
      if (moves)
        item->setGeometry(
            {left(column), top, left(column + 1) - left(column) - across, needed(item)});
      height = std::max(height, needed(item));
      ++column;
    }
    top += height + gap;
  }
  return top - bounds.top() - (all.empty() ? 0 : gap) + contentsMargins().bottom();
}

}  // namespace noisefloor::ui
