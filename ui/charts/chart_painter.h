#pragma once

#include <QPainter>
#include <QPalette>

#include "ui/charts/chart.h"

namespace noisefloor::ui {

/// Draws everything of a chart but its series.
class ChartPainter {
 public:
  ChartPainter(QPainter& painter, const Chart& chart, const QRectF& bounds, const QFont& font);

  /// The rectangle inside the axes.
  static QRectF plotArea(const Chart& chart, const QRectF& bounds, const QFont& font);

  /// Draws what lies under the series: the card, the heading, the axes and a heat map.
  void drawUnder(const QPalette& palette);
  /// Draws what lies over the series: the marks, the level and the marker.
  void drawOver(const QPalette& palette);
  void drawCrosshair(QPointF pixel, const QPalette& palette);

 private:
  void drawAxes();
  void drawHeat();
  void drawBand();
  void drawFill(const Series& series);
  void drawDot(QPointF place, Ink ink, double radius, const QPalette& palette);
  void drawMarks();
  void drawGuide();
  void drawLevel(const QPalette& palette);
  void drawText(const QRectF& box, Qt::Alignment alignment, const QString& text, Ink ink);
  QStringList readOut(QPointF pixel);

  QPainter& painter_;
  const Chart& chart_;
  QRectF bounds_;
  QRectF plot_;
  QFont font_;
  double line_;  ///< The height of a line of small text.
  double lineScale_;
};

}  // namespace noisefloor::ui
