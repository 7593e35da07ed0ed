#pragma once

#include <vector>

#include <QList>
#include <QPointF>

namespace noisefloor::ui {

/// The points of a series, in order of x. It keeps the extremes of every run of 2, 4, 8, … points,
/// so that thinning it for a chart takes the same time however long it is, and loses no spike.
class Trace {
 public:
  /// At this size the trace thins itself to half, so that a run of any length fits in memory.
  static constexpr std::size_t maxPoints = 1 << 20;

  /// Ignores a point that is not finite.
  void append(QPointF point);
  void assign(const QList<QPointF>& points);
  const std::vector<QPointF>& points() const { return points_; }

  /// Up to about `most` points that keep the trace's highs and lows between `left` and `right`.
  /// They reach just past both ends, so that the line runs to the chart's edges.
  QList<QPointF> thinned(double left, double right, int most) const;

  /// The point whose x is nearest; null if x is outside the trace by more than `slack`.
  const QPointF* nearest(double x, double slack) const;

 private:
  struct Extremes {
    quint32 lowest;
    quint32 highest;
  };

  std::size_t indexAt(double x) const;

  std::vector<QPointF> points_;
  std::vector<std::vector<Extremes>> levels_;  ///< Level k has one entry for each 2^(k+1) points.
};

}  // namespace noisefloor::ui
