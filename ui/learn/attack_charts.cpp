#include "ui/learn/attack_charts.h"

namespace noisefloor::ui {

ChartView* makeRocChart(const char* name, std::deque<Series> attacks) {
  attacks.push_back({"bound", Ink::text, 1.5});
  attacks.push_back({"guessing", Ink::muted, 1, Qt::DashLine, false});
  auto* view = new ChartView({.title = "The attack (ROC)",
                              .x = {.title = "non-members accused", .least = 0, .most = 1},
                              .y = {.title = "members found", .least = 0, .most = 1},
                              .series = std::move(attacks)});
  view->setObjectName(name);
  return view;
}

void showRocs(ChartView& view, const std::vector<audit::Roc>& attacks, const audit::Roc& bound) {
  std::vector<audit::Roc> curves = attacks;
  curves.insert(curves.end(), {bound, {{0, 0}, {1, 1}}});
  for (std::size_t i = 0; i < curves.size(); ++i) {
    QList<QPointF> points;
    for (const auto& [accused, found] : curves[i]) points.append({accused, found});
    view.edit().series.at(i).trace.assign(points);
  }
  view.refresh();
}

ChartView* makeSpreadChart(const char* name, const QString& title, Axis x, const QString& y,
                           const QString& members, const QString& others) {
  auto* view =
      new ChartView({.title = title,
                     .x = std::move(x),
                     .y = {.title = y, .least = 0},
                     .series = {{.name = members, .ink = Ink::orange, .filledFrom = -INFINITY},
                                {.name = others, .ink = Ink::blue, .filledFrom = -INFINITY}}});
  view->setObjectName(name);
  return view;
}

void showHistograms(ChartView& view, const audit::Scores& scores, double least, double most) {
  constexpr int bins = 30;
  Chart& chart = view.edit();
  const double low = chart.x.position(least);
  const double width = std::max(chart.x.position(most) - low, 1e-9) / bins;
  for (std::size_t i = 0; const auto* values : {&scores.members, &scores.others}) {
    std::array<double, bins> shares{};
    for (const double value : *values) {
      const double bin = (chart.x.position(std::clamp(value, least, most)) - low) / width;
      shares.at(std::clamp(static_cast<int>(bin), 0, bins - 1)) +=
          100.0 / static_cast<double>(values->size());
    }
    QList<QPointF> outline;
    for (int bin = 0; bin < bins; ++bin) {
      for (const int edge : {bin, bin + 1})
        outline.append({chart.x.value(low + edge * width), shares.at(bin)});
    }
    chart.series.at(i++).trace.assign(outline);
  }
  view.refresh();
}

void clearChart(ChartView& view) {
  Chart& chart = view.edit();
  for (Series& series : chart.series) series.trace.assign({});
  chart.caption.clear();
  chart.level.reset();
  chart.marks.clear();
  view.resetZoom();
}

}  // namespace noisefloor::ui
