#include "ui/compare/compare_charts.h"

#include <numeric>

#include "engine/runs/sweeps/sweep_axes.h"
#include "ui/base/text.h"
#include "ui/widgets/empty_state.h"
#include "ui/widgets/even_grid.h"

namespace noisefloor::ui {
namespace {

using Point = SweepOutcome::Point;

double shown(const SweepOutcome& outcome, double score) {
  return outcome.is_percentage() ? 100 * score : score;
}
QString scoreName(const SweepOutcome& outcome) {
  return outcome.is_percentage() ? "accuracy (%)" : outcome.score_name();
}

Series& addSeries(Chart& chart, const Series& style, const QList<QPointF>& points) {
  Series& series = chart.series.emplace_back(style);
  series.trace.assign(points);
  return series;
}

/// Empties a chart whose x is ε, and leaves room beside the outermost points.
void beginOverEpsilon(Chart& chart, const SweepOutcome& outcome) {
  chart.series.clear();
  chart.spots.clear();
  chart.band.clear();
  chart.caption.clear();
  chart.x = {.title = "ε", .isLog = true, .format = epsilonText};
  double least = INFINITY;
  double most = 0;
  for (const auto* points : {&outcome.points, &outcome.dropped}) {
    for (const Point& point : *points)
      std::tie(least, most) =
          std::pair(std::min(least, point.epsilon), std::max(most, point.epsilon));
  }
  if (!(least <= most && std::isfinite(most))) return;
  chart.x.least = std::max(least, 1e-4) / 1.25;
  chart.x.most = std::max(most, 1e-4) * 1.25;
}

/// A line through the best point at each budget, with a spot to click on each.
void addCurve(Chart& chart, const SweepOutcome& outcome, const Series& style,
              const std::function<double(const Point&)>& value, bool hasSpots) {
  QList<QPointF> points;
  for (const Point* point : outcome.curve()) {
    points.append({point->epsilon, value(*point)});
    if (hasSpots)
      chart.spots.append(
          {points.back(), style.ink, qs(point->runs[0].id), qs(describe_point(point->settings))});
  }
  addSeries(chart, style, points);
}

QString tradeOffKey(const SweepOutcome& outcome) {
  QStringList parts;
  if (!outcome.points.empty() && outcome.points[0].runs.size() > 1)
    parts << (outcome.plain ? "band and dots: the repeats" : "band: the repeats");
  if (!std::ranges::all_of(outcome.points, &Point::is_on_front)) parts << "grey: beaten by another";
  if (!outcome.dropped.empty()) parts << "light: left early";
  return parts.join(" · ");
}

void drawTradeOff(Chart& chart, const SweepOutcome& outcome) {
  beginOverEpsilon(chart, outcome);
  chart.y.title = scoreName(outcome);
  chart.caption = tradeOffKey(outcome);
  for (const Point& point : outcome.dropped) {
    chart.spots.append({{point.epsilon, shown(outcome, point.score)},
                        Ink::sky,
                        qs(point.runs[0].id),
                        qs(describe_point(point.settings)) + ", left early"});
  }
  if (outcome.points.empty()) return;
  addCurve(
      chart, outcome, {"mean", Ink::blue},
      [&](const Point& point) { return shown(outcome, point.score); }, false);
  QList<QPointF> front;
  for (const Point& point : outcome.points) {
    if (point.is_on_front && !front.empty()) front.append({point.epsilon, front.back().y()});
    if (point.is_on_front) front.append({point.epsilon, shown(outcome, point.score)});
    for (const SweepOutcome::Run& run : point.runs)
      chart.spots.append({{run.epsilon, shown(outcome, run.score)},
                          point.is_on_front ? Ink::blue : Ink::muted,
                          qs(run.id),
                          qs(describe_point(point.settings))});
  }
  addSeries(chart, {"Pareto front", Ink::orange, 1.2}, front);
  for (const Point* point : outcome.curve())
    chart.band.append({point->epsilon, shown(outcome, point->low), shown(outcome, point->high)});
  for (const auto& [baseline, name, ink] : {std::tuple(&outcome.plain, "no privacy", Ink::purple),
                                            {&outcome.clipping, "clip only", Ink::green}}) {
    if (!*baseline) continue;
    const double level = shown(outcome, (*baseline)->score);
    addSeries(chart, {name, ink, 1.4, Qt::DashLine},
              {{*chart.x.least, level}, {*chart.x.most, level}})
        .levelOfX = INFINITY;
    if ((*baseline)->runs.size() == 1) continue;
    for (const auto& [end, score] :
         {std::pair(" (least)", (*baseline)->low), {" (most)", (*baseline)->high}}) {
      const double edge = shown(outcome, score);
      addSeries(chart, {QString(name) + end, ink, 0.8, Qt::DotLine, false},
                {{*chart.x.least, edge}, {*chart.x.most, edge}})
          .levelOfX = INFINITY;
    }
  }
}

std::vector<Json> valuesOf(const SweepOutcome& outcome, const std::string& key) {
  std::vector<Json> values;
  for (const Point& point : outcome.points) {
    if (std::ranges::count(values, point.settings.at(key)) == 0)
      values.push_back(point.settings.at(key));
  }
  std::ranges::sort(values, std::less());
  return values;
}

/// Changes `view` to the axes that are drawn.
void drawMap(Chart& chart, const SweepOutcome& outcome, CompareCharts::View& view) {
  // The axes are the two settings that the user chose. If the sweep does not vary one of them, a
  // setting that it does vary takes its place.
  std::vector<std::string> wanted{view.across, view.up};
  wanted.insert(wanted.end(), outcome.axes.rbegin(), outcome.axes.rend());
  std::vector<std::string> axes;
  for (const std::string& key : wanted) {
    if (axes.size() < 2 && std::ranges::count(outcome.axes, key) > std::ranges::count(axes, key))
      axes.push_back(key);
  }
  chart.heat.reset();
  chart.spots.clear();
  chart.x = chart.y = {};
  chart.caption =
      outcome.dropped.empty() ? "" : countText(std::ssize(outcome.dropped)) + " left early";
  if (axes.size() < 2 || outcome.points.empty()) return;
  // The setting that the user chose for one axis stays on it.
  if (axes[0] == view.up && view.up != view.across) std::swap(axes[0], axes[1]);
  std::tie(view.across, view.up) = std::pair(axes[0], axes[1]);
  const std::array values{valuesOf(outcome, axes[0]), valuesOf(outcome, axes[1])};
  HeatMap& heat = chart.heat.emplace(HeatMap{.name = scoreName(outcome), .isTable = true});
  for (const std::size_t i : {0, 1}) {
    Axis& axis = i == 0 ? chart.x : chart.y;
    axis = {.title = qs(short_name(axes[i])),
            .least = -0.5,
            .most = static_cast<double>(values.at(i).size()) - 0.5};
    for (const Json& value : values.at(i)) {
      (i == 0 ? heat.xs : heat.ys).append(static_cast<double>(axis.labels.size()));
      axis.labels << qs(value_text(value));
    }
  }
  std::vector<const Point*> best(values[0].size() * values[1].size());
  for (const Point& point : outcome.points) {
    const auto place = [&](std::size_t i) {
      return std::ranges::find(values.at(i), point.settings.at(axes[i])) - values.at(i).begin();
    };
    const Point*& cell = best.at(place(1) * values[0].size() + place(0));
    if (cell == nullptr || outcome.is_better(point.score, cell->score)) cell = &point;
  }
  for (qsizetype i = 0; const Point* point : best) {
    heat.values.append(point != nullptr ? shown(outcome, point->score) : NAN);
    const QPointF middle(heat.xs[i % heat.xs.size()], heat.ys[i / heat.xs.size()]);
    if (point != nullptr)
      chart.spots.append(
          {middle, Ink::text, qs(point->runs[0].id),
           qs(describe_point(point->settings)) + ", at ε " + epsilonText(point->epsilon)});
    ++i;
  }
}

void drawBreakdown(Chart& chart, const SweepOutcome& outcome, bool byGroup) {
  constexpr std::size_t mostLines = 30;
  constexpr std::array inks{Ink::red, Ink::blue, Ink::purple};
  beginOverEpsilon(chart, outcome);
  chart.title = byGroup ? "Who pays, by group" : "Who pays, by class";
  chart.placeholder = byGroup ? "Choose a Group column when you review the data, and sweep again."
                              : "Each class's accuracy against ε.";
  const auto& names = byGroup ? outcome.groups : outcome.classes;
  const auto part = byGroup ? &Point::group_accuracy : &Point::class_accuracy;
  if (outcome.points.empty()) return;
  const auto curve = outcome.curve();
  const auto loss = [&](std::size_t i) {
    const double fall = ((outcome.plain ? *outcome.plain : *curve.back()).*part).at(i) -
                        (curve.front()->*part).at(i);
    return std::isnan(fall) ? -1 : fall;
  };
  std::vector<std::size_t> order((curve.front()->*part).size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), loss);
  for (std::size_t rank = std::min(order.size(), mostLines); rank-- > 0;) {
    const bool isNamed = rank < inks.size();
    const Series style{qs(names[order[rank]]).simplified().left(24),
                       isNamed ? inks.at(rank) : Ink::muted, isNamed ? 2 : 0.8, Qt::SolidLine,
                       isNamed};
    addCurve(
        chart, outcome, style,
        [&](const Point& point) { return 100 * (point.*part).at(order[rank]); }, isNamed);
  }
  if (order.size() > inks.size()) chart.caption = "in colour: those that lose most";
}

void drawCost(Chart& chart, const SweepOutcome& outcome) {
  beginOverEpsilon(chart, outcome);
  chart.y.title = outcome.is_percentage() ? "points of accuracy lost"
                                          : QString(outcome.score_name()) +
                                                (outcome.is_better(1, 0) ? " lost" : " added");
  if (!outcome.plain || !outcome.clipping) return;
  if (outcome.is_better(outcome.clipping->score, outcome.plain->score))
    chart.caption = "below 0: clipping helped this model";
  addCurve(
      chart, outcome, {"to noise", Ink::orange},
      [&](const Point& point) { return shown(outcome, outcome.cost(point)->noise); }, true);
  addCurve(
      chart, outcome, {"to clipping", Ink::green},
      [&](const Point& point) { return shown(outcome, outcome.cost(point)->clipping); }, false);
}

}  // namespace

CompareCharts::CompareCharts()
    : tradeOff_(new ChartView({.title = "The trade-off"})),
      map_(new ChartView({.title = "Two settings"})),
      breakdown_(new ChartView({.title = "Who pays", .y = {.title = "accuracy (%)"}})),
      cost_(new ChartView({.title = "What privacy costs"})),
      empty_(new EmptyState) {
  empty_->say(
      "What does privacy cost?",
      "“Map the trade-off” trains the experiment at six budgets, and without privacy. The "
      "charts appear here as the runs end, and a click on a point opens its run.\n\n"
      "To map any two settings against each other, such as C and the rate, queue your own sweep.");
  auto* grid = new EvenGrid(this, 2, EvenGrid::Cells::fill);
  grid->addWidget(empty_);
  for (const auto& [view, name] : {std::pair(tradeOff_, "trade-off"),
                                   {map_, "sweep map"},
                                   {breakdown_, "who pays"},
                                   {cost_, "cost"}}) {
    view->setObjectName(name);
    grid->addWidget(view);
    connect(view, &ChartView::spotChosen, this, &CompareCharts::runChosen);
  }
  display({}, {});
}

CompareCharts::View CompareCharts::display(const SweepOutcome& outcome, View view) {
  drawTradeOff(tradeOff_->edit(), outcome);
  drawMap(map_->edit(), outcome, view);
  drawBreakdown(breakdown_->edit(), outcome, view.byGroup);
  drawCost(cost_->edit(), outcome);
  for (ChartView* chart : {tradeOff_, map_, breakdown_, cost_}) {
    chart->edit().footnote = qs(outcome.subject);
    chart->resetZoom();
    chart->setVisible(!chart->content().isEmpty() ||
                      (chart == breakdown_ && view.byGroup && !outcome.points.empty()));
  }
  empty_->setVisible(tradeOff_->isHidden());
  return view;
}

}  // namespace noisefloor::ui
