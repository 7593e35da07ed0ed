#include "ui/charts/chart_painter.h"

#include <algorithm>

#include <QMap>

#include "ui/base/text.h"
#include "ui/charts/chart_heading.h"
#include "ui/widgets/labels.h"

namespace noisefloor::ui {
namespace {

qsizetype nearestIndex(const QList<double>& values, const Axis& axis, double position) {
  const auto distance = [&](double value) { return std::abs(axis.position(value) - position); };
  return std::ranges::min_element(values, {}, distance) - values.begin();
}

}  // namespace

ChartPainter::ChartPainter(QPainter& painter, const Chart& chart, const QRectF& bounds,
                           const QFont& font)
    : painter_(painter),
      chart_(chart),
      bounds_(bounds),
      plot_(plotArea(chart, bounds, font)),
      font_(font),
      line_(QFontMetricsF(scaledFont(font, smallText)).height()),
      lineScale_(magnification(font)) {
  painter_.setFont(scaledFont(font, smallText));
}

QRectF ChartPainter::plotArea(const Chart& chart, const QRectF& bounds, const QFont& font) {
  const QFontMetricsF small(scaledFont(font, smallText));
  const double line = small.height();
  double labels = small.horizontalAdvance("1e-10");
  for (const QString& label : chart.y.labels)
    labels = std::max(labels, std::min(small.horizontalAdvance(label), bounds.width() / 3));
  // The marks' labels have a row of their own, so that they cover no curve.
  const double above = chart.marks.empty() && !chart.guide ? 11 : line + 2;
  QRectF plot = bounds.adjusted(std::round(line + 14 + labels), 0, -std::round(line + 2),
                                -std::round(2 * line + 11));
  plot.setTop(
      std::min(std::round(ChartHeading(chart, bounds, font).bottom() + above), plot.bottom() - 1));
  return plot;
}

void ChartPainter::drawText(const QRectF& box, Qt::Alignment alignment, const QString& text,
                            Ink ink) {
  painter_.setPen(color(ink));
  drawFitted(painter_, box, alignment, text);
}

void ChartPainter::drawUnder(const QPalette& palette) {
  painter_.fillRect(bounds_, palette.window());
  drawCard(painter_, bounds_, palette);
  ChartHeading(chart_, bounds_, font_).draw(painter_);
  if (chart_.isEmpty()) {
    painter_.setPen(color(Ink::muted));
    painter_.drawText(plot_.adjusted(chartInset, 0, -chartInset, 0),
                      Qt::AlignCenter | Qt::TextWordWrap, chart_.placeholder);
  }
  if (chart_.heat) drawHeat();
  drawAxes();
  drawBand();
  for (const Series& series : chart_.series) drawFill(series);
}

void ChartPainter::drawAxes() {
  const Axis& x = chart_.x;
  const Axis& y = chart_.y;
  painter_.setRenderHint(QPainter::Antialiasing, false);
  if (!chart_.isEmpty()) {
    for (const double tick : y.ticks(static_cast<int>(plot_.height() / (2.2 * line_)))) {
      const double at = chart_.toPixel({1, tick}, plot_).y();
      painter_.setPen(color(Ink::grid));
      if (!chart_.heat) painter_.drawLine(QPointF(plot_.left(), at), QPointF(plot_.right(), at));
      drawText({bounds_.left() + line_ + 4, at - line_ / 2,
                plot_.left() - bounds_.left() - line_ - 9, line_},
               Qt::AlignRight, y.tickText(tick), Ink::muted);
    }
    double pitch = 3 * line_;
    for (const QString& label : x.labels)
      pitch = std::max(pitch,
                       std::min(painter_.fontMetrics().horizontalAdvance(label) + 4.0, 8 * line_));
    for (const double tick : x.ticks(static_cast<int>(plot_.width() / pitch))) {
      const double at = chart_.toPixel({tick, 1}, plot_).x();
      drawText({at - 4 * line_, plot_.bottom() + 4, 8 * line_, line_}, Qt::AlignHCenter,
               x.tickText(tick), Ink::muted);
      painter_.drawLine(QPointF(at, plot_.bottom()), QPointF(at, plot_.bottom() + 3));
    }
  }
  painter_.setPen(color(Ink::muted));
  painter_.drawLine(plot_.bottomLeft(), plot_.bottomRight());
  painter_.setRenderHint(QPainter::Antialiasing);
  // The title is centred under the plot if it fits there, and otherwise on the card.
  QRectF titleBox(plot_.left(), plot_.bottom() + line_ + 4, plot_.width(), line_);
  if (painter_.fontMetrics().horizontalAdvance(x.title) > plot_.width())
    titleBox.setLeft(bounds_.left() + chartInset);
  drawText(titleBox, Qt::AlignHCenter, x.title, Ink::muted);
  painter_.save();
  painter_.translate(bounds_.left() + 6, plot_.center().y());
  painter_.rotate(-90);
  drawText({-plot_.height() / 2 - 2 * line_, 0, plot_.height() + 2.6 * line_, line_},
           Qt::AlignHCenter, y.title, Ink::muted);
  painter_.restore();
}

void ChartPainter::drawHeat() {
  const HeatMap& heat = *chart_.heat;
  const auto [least, most] = heat.range();
  const auto pitch = [](const QList<double>& values, const Axis& axis) {
    return values.size() < 2
               ? 1
               : (axis.position(values[1]) - axis.position(values[0])) / (axis.high - axis.low);
  };
  const QSizeF cell(pitch(heat.xs, chart_.x) * plot_.width(),
                    pitch(heat.ys, chart_.y) * plot_.height());
  painter_.save();
  painter_.setClipRect(plot_);
  painter_.setRenderHint(QPainter::Antialiasing, false);
  for (qsizetype i = 0; i < heat.values.size(); ++i) {
    if (std::isnan(heat.values[i])) continue;
    QRectF box({}, cell + (heat.isTable ? QSizeF(-2, -2) : QSizeF(1, 1)));
    box.moveCenter(
        chart_.toPixel({heat.xs[i % heat.xs.size()], heat.ys[i / heat.xs.size()]}, plot_));
    const double value = std::clamp(heat.values[i], least, most);
    const double share = least == most  ? 0.5
                         : heat.isTable ? (value - least) / (most - least)
                                        : std::log(value / least) / std::log(most / least);
    painter_.fillRect(box, heatColor(share));
    if (!heat.isTable || box.width() < 2.5 * line_ || box.height() < line_) continue;
    painter_.setPen(share > 0.55 ? Qt::black : Qt::white);
    painter_.drawText(box, Qt::AlignCenter, numberText(heat.values[i], 3));
  }
  painter_.restore();
}

void ChartPainter::drawBand() {
  QPolygonF outline;
  for (const auto& [x, low, high] : chart_.band) {
    outline.prepend(chart_.toPixel({x, low}, plot_));
    outline.append(chart_.toPixel({x, high}, plot_));
  }
  QColor tint = color(Ink::blue);
  tint.setAlpha(50);
  painter_.setClipRect(plot_);
  painter_.setPen(Qt::NoPen);
  painter_.setBrush(tint);
  painter_.drawPolygon(outline);
  painter_.setClipping(false);
}

void ChartPainter::drawFill(const Series& series) {
  if (!series.filledFrom || chart_.y.isLog) return;
  QPolygonF outline;
  for (const QPointF point : series.trace.points()) outline << chart_.toPixel(point, plot_);
  if (outline.isEmpty()) return;
  const double floor = chart_.toPixel({1, 0}, plot_).y();
  outline << QPointF(outline.back().x(), floor) << QPointF(outline.front().x(), floor);
  QRectF tinted = plot_;
  if (std::isfinite(*series.filledFrom))
    tinted.setLeft(std::clamp(chart_.toPixel({*series.filledFrom, 1}, plot_).x(), plot_.left(),
                              plot_.right()));
  QColor tint = color(series.ink);
  tint.setAlpha(70);
  painter_.setClipRect(tinted);
  painter_.setPen(Qt::NoPen);
  painter_.setBrush(tint);
  painter_.drawPolygon(outline);
  painter_.setClipping(false);
}

void ChartPainter::drawDot(QPointF place, Ink ink, double radius, const QPalette& palette) {
  radius *= lineScale_;
  if (!chart_.x.canShow(place.x()) || !chart_.y.canShow(place.y())) return;
  painter_.setPen(QPen(palette.base(), radius / 3));
  painter_.setBrush(color(ink));
  painter_.drawEllipse(chart_.toPixel(place, plot_), radius, radius);
}

void ChartPainter::drawOver(const QPalette& palette) {
  if (chart_.isEmpty()) return;
  painter_.save();
  painter_.setClipRect(plot_.adjusted(-line_, -line_ - 2, line_, 5));
  drawMarks();
  drawGuide();
  if (chart_.marker) drawDot(*chart_.marker, Ink::red, 4.5, palette);
  for (const Spot& spot : chart_.heat ? QList<Spot>() : chart_.spots)
    drawDot(spot.place, spot.ink, 3.6, palette);
  if (chart_.level && chart_.y.canShow(chart_.level->value)) drawLevel(palette);
  painter_.restore();
}

void ChartPainter::drawMarks() {
  // Marks that are close together share a label, which has the last value of each setting.
  QMap<QString, QString> changes;
  double start = 0;
  const auto widthOf = [&](const QString& text) {
    return painter_.fontMetrics().horizontalAdvance(text) + 4;
  };
  const auto writeLabel = [&] {
    const QString text = changes.values().join(", ");
    const double width = widthOf(text);
    if (!chart_.guide)
      drawText({std::min(start, plot_.right() - width), plot_.top() - line_, width, line_},
               Qt::AlignLeft, text, Ink::muted);
    changes.clear();
  };
  double lastLine = -1e9;
  for (const auto& [step, text] : chart_.marks) {
    const double at = chart_.toPixel({step, 1}, plot_).x();
    if (at < plot_.left() || at > plot_.right()) continue;
    if (std::min(at, plot_.right() - widthOf(text)) >
        start + widthOf(changes.values().join(", ")) + line_)
      writeLabel();
    if (changes.isEmpty()) start = at;
    for (const QString& change : text.split(", ", Qt::SkipEmptyParts))
      changes[change.section(' ', 0, 0)] = change;
    if (at < lastLine + 3) continue;
    lastLine = at;
    painter_.setPen(QPen(color(Ink::muted), 1, Qt::DotLine));
    painter_.drawLine(QPointF(at, plot_.top()), QPointF(at, plot_.bottom()));
  }
  writeLabel();
}

void ChartPainter::drawGuide() {
  if (!chart_.guide) return;
  const auto& [step, text] = *chart_.guide;
  const double at = chart_.toPixel({step, 1}, plot_).x();
  if (at < plot_.left() || at > plot_.right()) return;
  painter_.setPen(QPen(color(Ink::text), 1.2 * lineScale_, Qt::DashLine));
  painter_.drawLine(QPointF(at, plot_.top()), QPointF(at, plot_.bottom()));
  const double width = painter_.fontMetrics().horizontalAdvance(text) + 4;
  drawText({std::max(std::min(at - width / 2, plot_.right() - width), plot_.left()),
            plot_.top() - line_, width, line_},
           Qt::AlignHCenter, text, Ink::text);
}

/// Its label is in the legend, and its handle is outside the plot, so that neither covers a curve.
void ChartPainter::drawLevel(const QPalette& palette) {
  const Level& level = *chart_.level;
  const QPointF at = chart_.toPixel({level.value, level.value}, plot_);
  const double radius = 4 * lineScale_;
  const QLineF line = level.isVertical
                          ? QLineF(at.x(), plot_.bottom(), at.x(), plot_.top() - radius)
                          : QLineF(plot_.left(), at.y(), plot_.right() + radius, at.y());
  if (!plot_.adjusted(-1, -1, 1, 1).contains(line.p1())) return;
  painter_.setPen(QPen(color(Ink::red), 1.5 * lineScale_));
  painter_.drawLine(line);
  painter_.setBrush(palette.base());
  if (level.isDraggable) painter_.drawEllipse(line.p2(), radius, radius);
}

QStringList ChartPainter::readOut(QPointF pixel) {
  const QPointF position = chart_.toPosition(pixel, plot_);
  const auto entry = [](const QString& name, const QString& value) { return name + ": " + value; };
  if (const Spot* spot = chart_.spotAt(pixel, plot_)) {
    if (chart_.heat) return {spot->description, "Click to open its run."};
    return {spot->description, entry(chart_.y.title, chart_.y.text(spot->place.y())),
            "Click to open its run."};
  }
  if (chart_.heat) {
    if (chart_.heat->isTable) return {};
    const HeatMap& heat = *chart_.heat;
    const qsizetype column = nearestIndex(heat.xs, chart_.x, position.x());
    const qsizetype row = nearestIndex(heat.ys, chart_.y, position.y());
    return {entry(chart_.x.title, chart_.x.text(heat.xs[column])),
            entry(chart_.y.title, chart_.y.text(heat.ys[row])),
            entry(heat.name, epsilonText(heat.values[row * heat.xs.size() + column]))};
  }
  const double x = chart_.x.value(position.x());
  const double slack = chart_.x.value(chart_.toPosition(pixel + QPointF(4, 0), plot_).x()) - x;
  QStringList lines;
  QString heading;
  for (const Series& series : chart_.series) {
    const QPointF* point = series.trace.nearest(x, slack);
    if (point == nullptr || !chart_.y.canShow(point->y())) continue;
    // Each value is given at its own x, since a series may have no point under the cursor.
    const QString place =
        entry(chart_.x.title, chart_.x.text(series.levelOfX.value_or(point->x())));
    if (place != heading) lines << (heading = place);
    lines << "   " + entry(series.name, chart_.y.text(point->y()));
    painter_.setPen(Qt::NoPen);
    painter_.setBrush(color(series.ink));
    if (const QPointF dot = chart_.toPixel(*point, plot_); plot_.contains(dot))
      painter_.drawEllipse(dot, 3.5, 3.5);
  }
  return lines;
}

void ChartPainter::drawCrosshair(QPointF pixel, const QPalette& palette) {
  if (chart_.isEmpty() || !plot_.contains(pixel)) return;
  painter_.setPen(QPen(color(Ink::muted), 1, Qt::DashLine));
  painter_.drawLine(QPointF(pixel.x(), plot_.top()), QPointF(pixel.x(), plot_.bottom()));
  painter_.drawLine(QPointF(plot_.left(), pixel.y()), QPointF(plot_.right(), pixel.y()));
  const QString text = readOut(pixel).join('\n');
  if (text.isEmpty()) return;
  QRectF box(QPointF(), painter_.fontMetrics().size(0, text) + QSize(14, 10));
  const bool fitsRight = pixel.x() + 10 + box.width() < bounds_.right();
  box.moveTo(
      fitsRight ? pixel.x() + 10 : std::max(bounds_.left() + 2, pixel.x() - 10 - box.width()),
      plot_.top());
  drawCard(painter_, box, palette);
  painter_.setPen(color(Ink::text));
  painter_.drawText(box.adjusted(7, 5, 0, 0), text);
}

}  // namespace noisefloor::ui
