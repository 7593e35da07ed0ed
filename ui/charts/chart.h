#pragma once

#include <array>
#include <deque>
#include <optional>

#include <QRectF>

#include "ui/base/theme.h"
#include "ui/charts/axis.h"
#include "ui/charts/trace.h"

namespace noisefloor::ui {

struct Series {
  QString name;
  Ink ink = Ink::blue;
  double width = 2;  ///< 1 for a series with a point at every step, which is far quicker to draw.
  Qt::PenStyle style = Qt::SolidLine;
  bool inLegend = true;
  Trace trace;
  bool setsRange =
      true;  ///< False for a series that can run far off, and would flatten the others.
  std::optional<double> filledFrom;  ///< The x from which the area under it is tinted.
  std::optional<double> levelOfX;    ///< For a horizontal line, its true x, which is off the axis.
};

/// A line across the chart, such as the budget or C.
struct Level {
  double value = 0;
  QString label;
  bool isDraggable = false;
  bool isVertical = false;  ///< Whether `value` is an x.
};

/// Values on a grid whose cells are evenly spaced in position. They are coloured on a log scale.
struct HeatMap {
  QString name;
  QList<double> xs;
  QList<double> ys;
  QList<double> values;  ///< Row by row, from the least y.
  /// If true, each cell shows its value and is coloured on a linear scale. NaN cells stay empty.
  bool isTable = false;

  /// The least and the greatest value that can be coloured.
  std::pair<double, double> range() const;
};

/// A clickable point, such as one run of a sweep.
struct Spot {
  QPointF place;
  Ink ink = Ink::blue;
  QString id;
  QString description;
};

/// What a chart shows. ChartView draws it.
struct Chart {
  QString title;
  QString caption;
  QString placeholder;  ///< Shown while there is nothing else.
  QString footnote;     ///< Context that is printed only under an exported picture.
  Axis x;
  Axis y;
  std::deque<Series> series;
  std::optional<Level> level;
  QList<std::pair<double, QString>> marks;  ///< Vertical lines, in order of x.
  /// One more vertical line, in the accent colour, for a step that is being pointed at.
  std::optional<std::pair<double, QString>> guide;
  std::optional<QPointF> marker;
  std::optional<HeatMap> heat;
  QList<Spot> spots;                  ///< On a heat map they are its cells, and are not drawn.
  QList<std::array<double, 3>> band;  ///< x, and the least and the greatest y there.

  bool isEmpty() const;
  /// Every point of every series, as CSV.
  QString toCsv() const;

  /// Convert a value to a pixel of `plot`, and a pixel to a position (see Axis).
  QPointF toPixel(QPointF value, const QRectF& plot) const;
  QPointF toPosition(QPointF pixel, const QRectF& plot) const;
  /// The spot under `pixel`, or null. With `ignoresDistance`, the nearest spot however far it is.
  const Spot* spotAt(QPointF pixel, const QRectF& plot, bool ignoresDistance = false) const;
};

}  // namespace noisefloor::ui
