#pragma once

#include <array>
#include <cmath>
#include <vector>

#include "engine/accounting/overhead.h"
#include "ui/charts/chart.h"

// ε by the three accountants, as the Train and Plan pages both draw it.
namespace noisefloor::ui {

struct EpsilonPoint {
  double x = 0;
  std::array<double, 3> epsilon{};  ///< In the order of Accountant.
};

inline EpsilonPoint epsilonPoint(double x, const History& history, double delta, Effort effort,
                                 const Overhead& overhead = {}) {
  // For a preview, RDP uses a history with fewer phases, which is quicker and still an upper bound.
  const History phases =
      effort == Effort::full ? history : grouped(canonical(history), 32, Rounding::pessimistic);
  return {x,
          {overhead.epsilon(history, delta, Accountant::prv, effort),
           overhead.epsilon(phases, delta, Accountant::rdp),
           overhead.epsilon(history, delta, Accountant::gdp)}};
}

/// Up to `count` steps after `begin` and up to `end`, closer together early, where ε bends most.
inline std::vector<std::int64_t> sampleSteps(std::int64_t begin, std::int64_t end, int count) {
  std::vector<std::int64_t> steps;
  for (int i = 1; i <= count; ++i) {
    const double share = std::pow(static_cast<double>(i) / count, 2);
    const std::int64_t step = begin + std::llround(share * static_cast<double>(end - begin));
    if (step > (steps.empty() ? begin : steps.back())) steps.push_back(step);
  }
  return steps;
}

inline void addEpsilonSeries(Chart& chart, bool isForecast = false) {
  for (const auto& [name, ink] : {std::pair("PRV", Ink::blue),
                                  {"RDP (looser)", Ink::orange},
                                  {"GDP (estimate)", Ink::purple}}) {
    chart.series.push_back({QString(name) + (isForecast ? " forecast" : ""), ink,
                            isForecast         ? 1.4
                            : ink == Ink::blue ? 2.4
                                               : 1.6,
                            isForecast ? Qt::DashLine : Qt::SolidLine, !isForecast});
    chart.series.back().setsRange = ink != Ink::purple;
  }
}

/// Fills the PRV, RDP and GDP series, which start at index `first`.
inline void setEpsilonSeries(Chart& chart, std::size_t first,
                             const std::vector<EpsilonPoint>& points) {
  for (std::size_t i = 0; i < 3; ++i) {
    QList<QPointF> curve;
    for (const EpsilonPoint& point : points) curve.append({point.x, point.epsilon.at(i)});
    chart.series[first + i].trace.assign(curve);
  }
}

}  // namespace noisefloor::ui
