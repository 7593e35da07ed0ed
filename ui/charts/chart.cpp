#include "ui/charts/chart.h"

#include <algorithm>

#include <QLineF>
#include <QLocale>

#include "ui/base/text.h"

namespace noisefloor::ui {
namespace {

QString csvText(const QString& text) { return qs(csv_cell(text.toStdString())); }

QString csvNumber(double value) {
  return QString::number(value, 'g', QLocale::FloatingPointShortest);
}

}  // namespace

std::pair<double, double> HeatMap::range() const {
  double least = INFINITY;
  double most = -INFINITY;
  for (const double value : values) {
    if (!std::isfinite(value) || (!isTable && value <= 0)) continue;
    least = std::min(least, value);
    most = std::max(most, value);
  }
  return least <= most ? std::pair(least, most) : std::pair(1.0, 1.0);
}

bool Chart::isEmpty() const {
  return !heat && spots.empty() &&
         std::ranges::all_of(series, [](const Series& one) { return one.trace.points().empty(); });
}

QString Chart::toCsv() const {
  const QString axes = csvText(x.title) + ',' + csvText(y.title);
  if (heat) {
    QString text = axes + ',' + csvText(heat->name) + '\n';
    for (qsizetype i = 0; i < heat->values.size(); ++i) {
      const auto place = [](const Axis& axis, double value) {
        return axis.labels.empty() ? csvNumber(value) : axis.text(value);
      };
      if (std::isnan(heat->values[i])) continue;
      text += place(x, heat->xs[i % heat->xs.size()]) + ',' +
              place(y, heat->ys[i / heat->xs.size()]) + ',' + csvNumber(heat->values[i]) + '\n';
    }
    return text;
  }
  QString text = "\"series\"," + axes + '\n';
  for (const Series& one : series) {
    const QString name = csvText(one.name);
    for (const QPointF point : one.trace.points()) {
      text += name + ',' + csvNumber(one.levelOfX.value_or(point.x())) + ',' +
              csvNumber(point.y()) + '\n';
      if (one.levelOfX) break;
    }
  }
  for (const Spot& spot : spots)
    text += csvText(spot.description) + ',' + csvNumber(spot.place.x()) + ',' +
            csvNumber(spot.place.y()) + '\n';
  return text;
}

const Spot* Chart::spotAt(QPointF pixel, const QRectF& plot, bool ignoresDistance) const {
  const auto distance = [&](const Spot& spot) {
    const double length = QLineF(toPixel(spot.place, plot), pixel).length();
    return std::isnan(length) ? INFINITY : length;
  };
  const auto nearest = std::ranges::min_element(spots, {}, distance);
  if (nearest == spots.end()) return nullptr;
  const QPointF offset = toPosition(pixel, plot) - nearest->place;
  const bool isUnder =
      heat ? std::max(std::abs(offset.x()), std::abs(offset.y())) <= 0.5 : distance(*nearest) <= 10;
  return isUnder || ignoresDistance ? &*nearest : nullptr;
}

QPointF Chart::toPixel(QPointF value, const QRectF& plot) const {
  return {plot.left() + (x.position(value.x()) - x.low) / (x.high - x.low) * plot.width(),
          plot.bottom() - (y.position(value.y()) - y.low) / (y.high - y.low) * plot.height()};
}

QPointF Chart::toPosition(QPointF pixel, const QRectF& plot) const {
  return {std::lerp(x.low, x.high, (pixel.x() - plot.left()) / plot.width()),
          std::lerp(y.low, y.high, (plot.bottom() - pixel.y()) / plot.height())};
}

}  // namespace noisefloor::ui
