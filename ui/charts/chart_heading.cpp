#include "ui/charts/chart_heading.h"

#include "ui/base/text.h"
#include "ui/widgets/labels.h"

namespace noisefloor::ui {

ChartHeading::ChartHeading(const Chart& chart, const QRectF& bounds, const QFont& font)
    : bold_(scaledFont(font, 1, true)),
      small_(scaledFont(font, smallText)),
      line_(QFontMetricsF(small_).height()),
      title_(chart.title),
      caption_(chart.caption),
      entries_(entriesOf(chart)) {
  const QRectF room = bounds.adjusted(chartInset, 8, -chartInset, 0);
  const double menuButtonRoom = 26 * magnification(font);
  titleRow_ = {room.left(), room.top(), room.width() - menuButtonRoom, 1.3 * line_};
  const QFontMetricsF metrics(small_);
  if (QFontMetricsF(bold_).horizontalAdvance(title_) + chartInset +
              metrics.horizontalAdvance(caption_) >
          titleRow_.width() &&
      !caption_.isEmpty())
    entries_.append({std::exchange(caption_, {})});

  const double lowest = titleRow_.bottom() + std::max(2 * line_, bounds.height() / 4);
  QPointF at(room.left(), titleRow_.bottom() + 3);
  for (qsizetype i = 0; i < entries_.size(); ++i) {
    Entry& entry = entries_[i];
    const double width =
        std::min(sampleWidth(entry) + metrics.horizontalAdvance(entry.text), room.width());
    if (at.x() > room.left() && at.x() + width > room.right()) at = {room.left(), at.y() + line_};
    entry.box = {at, QSizeF(width, line_)};
    at.rx() += width + 10;
    if (entry.box.top() < lowest || i + 1 == entries_.size()) continue;
    entry = {.text = QString("and %1 more").arg(entries_.size() - i),
             .box = {entry.box.topLeft(), QSizeF(room.width(), line_)}};
    entries_.resize(i + 1);
  }
  bottom_ = entries_.empty() ? titleRow_.bottom() + 3 : entries_.back().box.bottom();
}

QList<ChartHeading::Entry> ChartHeading::entriesOf(const Chart& chart) const {
  const double width = 2.5 * magnification(bold_);
  QList<Entry> entries;
  if (chart.heat) {
    const auto [least, most] = chart.heat->range();
    const auto text = [&](double value) { return numberText(value, chart.heat->isTable ? 3 : 2); };
    entries.append(
        {.text = least == most
                     ? QString("%1: %2 in every cell").arg(chart.heat->name, text(most))
                     : QString("%1: %2 to %3").arg(chart.heat->name, text(least), text(most)),
         .hasScale = least < most});
  }
  for (const Series& series : chart.series) {
    if (!series.inLegend) continue;
    entries.append({series.name, QPen(color(series.ink), width,
                                      series.style == Qt::SolidLine ? Qt::SolidLine : Qt::DotLine,
                                      Qt::FlatCap)});
  }
  if (const auto& level = chart.level; level && !chart.isEmpty()) {
    entries.append({level->label + (!level->isDraggable ? ""
                                    : level->isVertical ? " ↔"
                                                        : " ↕"),
                    QPen(color(Ink::red), width, Qt::SolidLine, Qt::FlatCap)});
  }
  return entries;
}

double ChartHeading::sampleWidth(const Entry& entry) const {
  return entry.hasScale ? 3 * line_ : entry.line ? 1.2 * line_ : 0;
}

void ChartHeading::draw(QPainter& painter) const {
  painter.setFont(bold_);
  painter.setPen(color(Ink::text));
  drawFitted(painter, titleRow_, Qt::AlignLeft, title_);
  painter.setFont(small_);
  painter.setPen(color(Ink::muted));
  drawFitted(painter, titleRow_, Qt::AlignRight, caption_);
  for (const Entry& entry : entries_) {
    const double left = entry.box.left();
    const double middle = entry.box.center().y();
    const double width = sampleWidth(entry) - 4;
    if (entry.line) {
      painter.setPen(*entry.line);
      painter.drawLine(QPointF(left, middle), QPointF(left + width, middle));
    }
    for (int x = 0; entry.hasScale && x + 3 <= width; x += 2)
      painter.fillRect(QRectF(left + x, middle - line_ / 4, 3, line_ / 2), heatColor(x / width));
    painter.setPen(color(Ink::muted));
    drawFitted(painter, entry.box.adjusted(sampleWidth(entry), 0, 0, 0), Qt::AlignLeft, entry.text);
  }
}

}  // namespace noisefloor::ui
