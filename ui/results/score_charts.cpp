#include "ui/results/score_charts.h"

#include <QBoxLayout>

#include "engine/spec/headline.h"
#include "ui/base/text.h"
#include "ui/widgets/empty_state.h"
#include "ui/widgets/labels.h"

namespace noisefloor::ui {
namespace {

ChartView* curveChart(const char* name, const QString& title, const QString& x, const QString& y,
                      const QString& reference) {
  auto* view =
      new ChartView({.title = title,
                     .placeholder = "Too few records were held out to draw this under noise.",
                     .x = {.title = x, .least = 0, .most = 1},
                     .y = {.title = y, .least = 0, .most = 1},
                     .series = {{"model", Ink::blue}, {reference, Ink::muted, 1.2, Qt::DashLine}}});
  view->setObjectName(name);
  return view;
}

void setCurves(ChartView* view, const CurvePoints& model, const CurvePoints& reference) {
  for (std::size_t i = 0; const CurvePoints& curve : {model, model.empty() ? model : reference}) {
    QList<QPointF> points;
    for (const auto& [x, y] : curve) points.append({x, y});
    view->edit().series[i++].trace.assign(points);
  }
}

Chart predictedAgainstTrue(const PredictionGrid& grid) {
  Chart chart{.title = "Predicted against true",
              .placeholder = "This needs one target, and held-out records.",
              .x = {.title = "true", .least = grid.least, .most = grid.most},
              .y = {.title = "predicted", .least = grid.least, .most = grid.most}};
  HeatMap heat{.name = "held-out records"};
  const std::size_t size = grid.counts.size();
  for (std::size_t y = 0; y < size; ++y) {
    heat.xs << std::lerp(grid.least, grid.most,
                         (static_cast<double>(y) + 0.5) / static_cast<double>(size));
    for (std::size_t x = 0; x < size; ++x)
      heat.values << (grid.counts[x][y] > 0 ? grid.counts[x][y] : NAN);
  }
  heat.ys = heat.xs;
  if (std::ranges::all_of(heat.values, [](double count) { return std::isnan(count); }))
    return {chart.title, {}, chart.placeholder};
  chart.heat = heat;
  chart.series.push_back({"ideal", Ink::orange, 1.2, Qt::DashLine});
  chart.series.back().trace.assign({{grid.least, grid.least}, {grid.most, grid.most}});
  return chart;
}

Chart confusionMatrix(const Scores& scores, const std::vector<std::string>& classes) {
  Chart chart{.title = "Confusion matrix", .placeholder = "This needs held-out records."};
  const std::size_t size = scores.confusion.size();
  if (size == 0) return chart;
  HeatMap& heat = chart.heat.emplace(HeatMap{.name = "held-out records", .isTable = true});
  Axis axis{.least = -0.5, .most = static_cast<double>(size) - 0.5};
  for (std::size_t y = 0; y < size; ++y) {
    heat.xs << static_cast<double>(y);
    axis.labels << qs(classes[y]).simplified().left(10);
    for (std::size_t x = 0; x < size; ++x)
      heat.values << (scores.confusion[x][y] > 0 ? static_cast<double>(scores.confusion[x][y])
                                                 : NAN);
  }
  heat.ys = heat.xs;
  chart.x = chart.y = axis;
  chart.x.title = "true";
  chart.y.title = "predicted";
  return chart;
}

}  // namespace

ScoreCharts::ScoreCharts()
    : roc_(curveChart("roc", "ROC", "false-positive rate", "true-positive rate", "guess")),
      precision_(curveChart("precision", "Precision–recall", "recall", "precision", "guess")),
      calibration_(curveChart("calibration", "Calibration", "predicted probability",
                              "observed share", "ideal")),
      matrix_(new ChartView({.title = "Predicted against true"})),
      classes_(new BarTable("Accuracy by class")),
      classCard_(titledCard(new Label("Accuracy by class", Ink::text, 1, true), classes_)),
      perplexity_(new EmptyState) {
  classes_->setObjectName("results.classes");
  matrix_->setObjectName("predicted");
  auto* row = new QHBoxLayout(this);
  row->setContentsMargins({});
  row->setSpacing(gap);
  for (ChartView* view : {roc_, precision_, calibration_, matrix_}) row->addWidget(view, 1);
  row->addWidget(classCard_, 1);
  row->addWidget(perplexity_, 1);
  perplexity_->say(
      "What perplexity means",
      "It is about how many tokens the model hesitates between at each position of a held-out "
      "text. "
      "A model that is always sure and right scores 1, and a guess scores the number of different "
      "tokens.\n\nThe accuracy is how often the model's first choice is the next token. The Train "
      "page "
      "shows how the perplexity fell during the run.");
  perplexity_->hide();
  matrix_->hide();
  classCard_->hide();
  connect(calibration_, &ChartView::levelDragged, this, &ScoreCharts::thresholdDragged);
}

void ScoreCharts::display(const Results& results, QBoxLayout& side) {
  const Scores& scores = results.scores;
  const bool isBinary = !scores.risks.empty();
  const std::vector<std::string>& classes = results.data.classes;
  const bool predictsTokens = headline_of(scores).name == "perplexity";
  perplexity_->setVisible(predictsTokens);
  // With over two classes, no confusion matrix is released under noise.
  matrix_->setVisible(!isBinary && !predictsTokens && (classes.empty() || !results.is_noisy));
  (matrix_->isHidden() ? static_cast<QBoxLayout&>(*layout()) : side).addWidget(classCard_, 2);
  classCard_->setVisible(!isBinary && !classes.empty());
  QList<Bar> bars;
  for (std::size_t i = 0; i < scores.class_accuracy.size(); ++i) {
    if (const Score& score = scores.class_accuracy[i]; std::isfinite(score.value))
      bars.append({qs(classes[i]), score.value, qs(score_text(score, true))});
  }
  classes_->display(bars);
  for (ChartView* view : {roc_, precision_, calibration_}) view->setVisible(isBinary);
  if (isBinary) {
    showCurves(scores);
  } else {
    matrix_->edit() =
        classes.empty() ? predictedAgainstTrue(scores.grid) : confusionMatrix(scores, classes);
  }
  for (ChartView* view : {roc_, precision_, calibration_, matrix_}) {
    view->edit().footnote = qs(results.title);
    view->resetZoom();
    view->refresh();
  }
}

void ScoreCharts::showCurves(const Scores& scores) {
  const bool isTelling = std::isfinite(scores.auc.value);
  const auto curve = [&](const auto& make) {
    return isTelling ? make(scores.risks) : CurvePoints();
  };
  const Confusion totals = confusion_at(scores.risks, 0);
  const double rate = totals.positives / (totals.positives + totals.negatives);
  setCurves(roc_, curve(roc_curve), {{0, 0}, {1, 1}});
  roc_->edit().caption = isTelling ? "AUC " + qs(score_text(scores.auc, false)) : "";
  setCurves(precision_, curve(precision_curve), {{0, rate}, {1, rate}});

  // A rare outcome's probabilities are all small, so the axes end soon after the greatest.
  const CurvePoints calibration = curve(calibration_curve);
  double reach = 1.2 * scores.threshold;
  for (const auto& [predicted, observed] : calibration)
    reach = std::max({reach, 1.1 * predicted, 1.1 * observed});
  reach = std::min(std::ceil(10 * reach) / 10, 1.0);
  setCurves(calibration_, calibration, {{0, 0}, {reach, reach}});
  Chart& chart = calibration_->edit();
  chart.x.most = chart.y.most = reach;
  chart.caption =
      isTelling
          ? QString("mean %1, true %2").arg(percentText(mean_risk(scores.risks)), percentText(rate))
          : "";
}

void ScoreCharts::showThreshold(const RiskHistogram& risks, double threshold) {
  const Confusion counts = confusion_at(risks, threshold);
  const auto mark = [&](ChartView* view, double x, double y) {
    const bool isShown = std::isfinite(x + y) && !view->content().series[0].trace.points().empty();
    view->edit().marker = isShown ? std::optional(QPointF(x, y)) : std::nullopt;
    view->refresh();
  };
  mark(roc_, counts.false_positive_rate(), counts.recall());
  mark(precision_, counts.recall(), counts.precision());
  calibration_->edit().level = Level{threshold, "threshold", true, true};
  calibration_->refresh();
}

}  // namespace noisefloor::ui
