#pragma once

#include <functional>
#include <optional>
#include <vector>

#include <QStringList>

namespace noisefloor::ui {

/// A chart's axis. A "position" is a value, or its logarithm on a log axis.
struct Axis {
  QString title;
  bool isLog = false;
  std::optional<double> least;  ///< Ends that are fixed; the others follow the data.
  std::optional<double> most;
  bool isWhole = false;                   ///< Whether ticks fall on whole numbers only.
  std::function<QString(double)> format;  ///< For the crosshair; four digits if empty.

  QStringList labels;  ///< If there are any, the names of the values 0, 1, 2, …

  double low = 0;  ///< The positions in view.
  double high = 1;

  bool canShow(double value) const;
  double position(double value) const;
  double value(double position) const;
  QString text(double value) const;

  /// Sets the visible range to cover these positions. `rounded` widens it to round numbers.
  void fit(double lowest, double highest, bool rounded);

  /// About `wanted` round values in the visible range, and at least two.
  std::vector<double> ticks(int wanted) const;
  QString tickText(double value) const;

 private:
  std::vector<double> roundValues(int wanted) const;
};

}  // namespace noisefloor::ui
