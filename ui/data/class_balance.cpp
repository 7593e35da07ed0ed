#include "ui/data/class_balance.h"

#include <numeric>

#include <QPainter>

#include "ui/base/text.h"

namespace noisefloor::ui {

ClassBalance::ClassBalance() {
  setFixedWidth(25 * gap);
  setAccessibleName("Class balance");
}

void ClassBalance::display(const DataSummary* data) {
  shares_.clear();
  const double total =
      data == nullptr ? 0
                      : std::accumulate(data->class_counts.begin(), data->class_counts.end(), 0.0);
  for (std::size_t i = 0; total > 0 && i < data->class_counts.size(); ++i)
    shares_.emplace_back(qs(data->classes[i]).simplified(),
                         static_cast<double>(data->class_counts[i]) / total);
  std::ranges::stable_sort(shares_, std::greater(), &std::pair<QString, double>::second);
  QStringList spoken;
  for (const auto& [name, share] : shares_.mid(0, 20)) spoken << name + ' ' + percentText(share);
  setAccessibleDescription(spoken.join(", "));
  setVisible(!shares_.empty());
  update();
}

void ClassBalance::paintEvent(QPaintEvent* event) {
  Card::paintEvent(event);
  QPainter painter(this);
  const int line = fontMetrics().height();
  const int pitch = line + gap + 2;
  QRect row(gap + 2, gap, width() - 2 * gap - 4, line);
  painter.setFont(scaledFont(font(), 1, true));
  painter.drawText(row, Qt::AlignLeft, "Held-out classes");
  painter.setFont(font());
  const int room = (height() - 2 * gap) / pitch - 1;
  for (int i = 0; i < shares_.size(); ++i) {
    row.translate(0, pitch);
    painter.setPen(color(Ink::muted));
    if (i + 1 >= room && i + 1 < shares_.size())
      return painter.drawText(row, Qt::AlignLeft,
                              QString("and %1 more").arg(countText(shares_.size() - i)));
    const auto& [name, share] = shares_[i];
    painter.drawText(row, Qt::AlignRight, percentText(share));
    painter.setPen(color(Ink::text));
    painter.drawText(row, Qt::AlignLeft,
                     fontMetrics().elidedText(name, Qt::ElideRight, row.width() - 7 * gap));
    painter.fillRect(row.left(), row.bottom() + 2, row.width(), 4, color(Ink::grid));
    painter.fillRect(row.left(), row.bottom() + 2, qRound(row.width() * share / shares_[0].second),
                     4, color(Ink::blue));
  }
}

}  // namespace noisefloor::ui
