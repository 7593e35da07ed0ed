#pragma once

#include <array>
#include <deque>
#include <optional>

#include <QRectF>

#include "ui/charts/axis.h"
#include "ui/charts/trace.h"
#include "ui/theme.h"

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
  std::optional<double> levelOfX;    ///< For a level line, the x off the axis that it stands for.
};

/// A line across the chart, such as the budget or C.
struct Level {
  double value = 0;
  QString label;
  bool isDraggable = false;
  bool isUpright = false;  ///< Whether `value` is an x.
};

/// Values on a grid whose cells are evenly spaced in position. They are coloured on a log scale.
struct HeatMap {
  QString name;
  QList<double> xs;
  QList<double> ys;
  QList<double> values;  ///< Row by row, from the least y.
  /// Whether each cell has its value written in it and a colour on a linear scale, or none for NaN.
  bool isTable = false;
};

/// A point that stands for something, and can be clicked.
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
  QString footnote;     ///< What the window says elsewhere, for under an exported picture.
  Axis x;
  Axis y;
  std::deque<Series> series;
  std::optional<Level> level;
  QList<std::pair<double, QString>> marks;  ///< Vertical lines, in order of x.
  std::optional<QPointF> marker;
  std::optional<HeatMap> heat;
  QList<Spot> spots;                  ///< On a heat map they are its cells, and are not drawn.
  QList<std::array<double, 3>> band;  ///< x, and the least and the greatest y there.

  bool isEmpty() const;
  /// Every point of every series, as CSV.
  QString toCsv() const;

  /// Between values and the pixels of `plot`.
  QPointF toPixel(QPointF value, const QRectF& plot) const;
  QPointF toPosition(QPointF pixel, const QRectF& plot) const;
  /// The spot under `pixel`, or null. With `isRough`, the nearest however far.
  const Spot* spotAt(QPointF pixel, const QRectF& plot, bool isRough = false) const;
};

}  // namespace noisefloor::ui
