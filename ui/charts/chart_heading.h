#pragma once

#include <QPainter>

#include "ui/charts/chart.h"

namespace noisefloor::ui {

/// The space inside a chart's left and right edges.
inline constexpr double chartInset = 12;

/// A chart's title, caption and legend. What does not fit on one line goes on to the next.
class ChartHeading {
 public:
  ChartHeading(const Chart& chart, const QRectF& bounds, const QFont& font);

  double bottom() const { return bottom_; }
  void draw(QPainter& painter) const;

 private:
  struct Entry {
    QString text;
    std::optional<QPen> line;  ///< A sample of the series, before the text.
    bool hasScale = false;     ///< Whether the heat map's colours come before the text.
    QRectF box;
  };

  QList<Entry> entriesOf(const Chart& chart) const;
  double sampleWidth(const Entry& entry) const;

  QFont bold_;
  QFont small_;
  double line_;
  QString title_;
  QString caption_;  ///< Empty if it has moved down among the entries.
  QRectF titleRow_;
  QList<Entry> entries_;
  double bottom_ = 0;
};

}  // namespace noisefloor::ui
