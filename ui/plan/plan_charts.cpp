#include "ui/plan/plan_charts.h"

#include <QGridLayout>

#include "engine/accounting/risk.h"
#include "ui/base/text.h"
#include "ui/widgets/even_grid.h"
#include "ui/widgets/labels.h"

namespace noisefloor::ui {
namespace {

using Q = PlanQuestion;

ChartView* makeChart(const char* name, const QString& title, Axis x, Axis y,
                     std::deque<Series> series = {}) {
  auto* view = new ChartView(
      {.title = title, .x = std::move(x), .y = std::move(y), .series = std::move(series)});
  view->setObjectName(name);
  return view;
}

QString roundedUp(double value) { return std::isinf(value) ? "∞" : numberText(round_up(value, 3)); }

}  // namespace

PlanCharts::PlanCharts()
    : overSteps_(makeChart("overSteps", "ε over steps", {.title = "step", .isWhole = true},
                           {.title = "ε", .least = 0, .format = epsilonText})),
      overNoise_(makeChart("overNoise", "ε against σ", {.title = "noise σ", .isLog = true},
                           {.title = "ε", .isLog = true, .format = epsilonText})),
      profile_(makeChart("profile", "δ against ε", {.title = "ε"},
                         {.title = "δ", .isLog = true, .most = 1, .format = roundedUp}, {{"PRV"}})),
      attack_(makeChart("attack", "The best attack",
                        {.title = "non-members accused", .least = 0, .most = 1},
                        {.title = "members found", .least = 0, .most = 1, .format = roundedUp},
                        {{"upper bound"}, {"guessing", Ink::muted, 1, Qt::DashLine}})),
      map_(makeChart("map", "ε over σ and batch size", {.title = "noise σ", .isLog = true},
                     {.title = "batch size", .isLog = true, .isWhole = true},
                     {{"this ε", Ink::red}})) {
  addEpsilonSeries(overSteps_->edit());
  addEpsilonSeries(overNoise_->edit());
  auto* grid = new EvenGrid(this, 3, EvenGrid::Cells::fill);
  for (QWidget* cell : std::initializer_list<QWidget*>{overSteps_, overNoise_, profile_, attack_,
                                                       map_, makeAccountantsCard()})
    grid->addWidget(cell);
}

QWidget* PlanCharts::makeAccountantsCard() {
  auto* card = new Card;
  card->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
  auto* grid = new QGridLayout(card);
  grid->setContentsMargins(12, gap, 12, gap);
  grid->setVerticalSpacing(5);
  grid->addWidget(new Label("Three accountants", Ink::text, 1, true), 0, 0, 1, 2);
  const QStringList names{"ε by PRV", "ε by RDP", "ε by GDP", "μ, estimated", "μ, at most"};
  card->setToolTip(toolTipText(
      "μ is the parameter of Gaussian differential privacy. Its bound holds for every δ from " +
      numberText(profile_floor) + " up."));
  for (int i = 0; i < names.size(); ++i) {
    grid->addWidget(new Label(names[i]), i + 1, 0);
    grid->addWidget(figures_.at(i) = new Label("–", Ink::text, 1, true), i + 1, 1, Qt::AlignRight);
  }
  auto* why = new Note;
  why->say(
      "PRV is a tight bound, and RDP a looser one. GDP is an estimate, and can be far too low.");
  grid->addWidget(why, 6, 0, 1, 2);
  grid->setRowStretch(7, 1);
  return card;
}

void PlanCharts::display(const PlanAnswer& answer) {
  const auto& values = answer.solved.values;
  const bool isSolved = answer.problem.isEmpty();
  setEpsilonSeries(overSteps_->edit(), 0, answer.overSteps);
  overSteps_->edit().level.reset();
  if (answer.solved.unknown != Q::epsilon)
    overSteps_->edit().level =
        Level{values[Q::epsilon], "target " + numberText(values[Q::epsilon])};
  displayProfile(answer);
  const auto& totals = answer.total.epsilon;
  for (std::size_t i = 0; const double figure : {totals[0], totals[1], totals[2],
                                                 answer.estimatedMu, answer.boundingMu}) {
    figures_.at(i++)->setText(isSolved ? epsilonText(figure) : "–");
  }
  if (!isSolved) display(NearbyPlans());
  for (ChartView* view : {overSteps_, profile_, attack_}) view->refresh();
}

void PlanCharts::displayProfile(const PlanAnswer& answer) {
  const PrivacyProfile& profile = answer.profile;
  QList<QPointF> deltas;
  const std::size_t stride = profile.delta.size() / 128 + 1;
  for (std::size_t i = 0; i < profile.delta.size(); i += stride)
    deltas.append({static_cast<double>(i) * profile.spacing, profile.delta[i]});
  profile_->edit().series[0].trace.assign(deltas);
  profile_->edit().marker = QPointF(answer.total.epsilon[0], answer.solved.values[Q::delta]);

  Chart& attack = attack_->edit();
  QList<QPointF> rates;
  QList<QPointF> guesses;
  constexpr int points = 48;
  for (int i = 0; i <= points && !deltas.isEmpty(); ++i) {
    const double accused = std::pow(static_cast<double>(i) / points, 3);
    rates.append({accused, true_positive_rate(profile, accused)});
    guesses.append({accused, accused});
  }
  attack.series[0].trace.assign(rates);
  attack.series[1].trace.assign(guesses);
  attack.caption =
      deltas.isEmpty() ? "" : "advantage " + numberText(round_up(attack_advantage(profile), 2));
  if (!deltas.isEmpty())
    attack.marker =
        QPointF(quotedFalsePositiveRate, true_positive_rate(profile, quotedFalsePositiveRate));
}

void PlanCharts::display(const NearbyPlans& nearby) {
  const auto& values = nearby.centre.values;
  setEpsilonSeries(overNoise_->edit(), 0, nearby.overNoise);
  overNoise_->edit().marker = QPointF(values[Q::noise], values[Q::epsilon]);
  Chart& map = map_->edit();
  map.series[0].trace.assign(nearby.sameEpsilon);
  map.heat.reset();
  if (const HeatMap& heat = nearby.map; !heat.values.isEmpty()) {
    map.heat = heat;
    map.marker = QPointF(values[Q::noise], values[Q::batchSize]);
    std::tie(map.x.least, map.x.most, map.y.least, map.y.most) =
        std::tuple(heat.xs.front(), heat.xs.back(), heat.ys.front(), heat.ys.back());
  }
  for (ChartView* view : {overNoise_, map_}) view->refresh();
}

}  // namespace noisefloor::ui
