#include "ui/train/train_charts.h"

#include <QPushButton>

#include "ui/base/text.h"
#include "ui/train/epsilon_tracker.h"
#include "ui/widgets/empty_state.h"
#include "ui/widgets/even_grid.h"

namespace noisefloor::ui {
namespace {

constexpr std::size_t mostLayersShown = 24;

constexpr const char* pathToAModel =
    "1.  Choose data, or drop a file here.\n"
    "2.  Keep the model, or choose another.\n"
    "3.  Set the budget ε. Lower is more private.\n"
    "4.  Press Run, and try dragging σ or C.\n"
    "5.  Read the Results, and export the model.";
constexpr const char* whyReleaseIsBlank =
    "It shows nothing exact about its records, so that its guarantee holds. When it ends, the "
    "Results page has its scores, with noise.";
constexpr const char* lossPlaceholder = "The loss appears with the first step.";
constexpr const char* qualityPlaceholder = "How well the model does on held-out records.";
constexpr std::array diagnosticPlaceholders{
    "How long each record's gradient is, with a line for C to drag.",
    "Which layers take up the clipping bound.",
    "This is measured only while it is shown, because it slows each step."};

ChartView* stepChart(const char* name, const QString& title, Axis y, std::deque<Series> series,
                     const QString& placeholder) {
  auto* view = new ChartView({.title = title,
                              .placeholder = placeholder,
                              .x = {.title = "step", .least = 0, .isWhole = true},
                              .y = std::move(y),
                              .series = std::move(series)});
  view->setObjectName(name);
  return view;
}

}  // namespace

TrainCharts::TrainCharts()
    : loss_(stepChart("loss", "Loss", {.title = "loss"},
                      {{"training batch (outside ε)", Ink::sky, 1}, {"held-out", Ink::orange}},
                      lossPlaceholder)),
      quality_(stepChart("quality", "Accuracy", {.title = "accuracy (%)"},
                         {{"held-out", Ink::orange}}, qualityPlaceholder)),
      epsilon_(stepChart("epsilon", "Privacy spent",
                         {.title = "ε", .least = 0, .format = epsilonText}, {}, {})),
      norms_(stepChart("norms", "Gradient norms", {.title = "norm (outside ε)", .isLog = true},
                       {{"90th percentile", Ink::sky, 1},
                        {"median", Ink::blue, 1},
                        {"10th percentile", Ink::green, 1}},
                       diagnosticPlaceholders[0])),
      layers_(stepChart("layers", "Gradient norms by layer",
                        {.title = "RMS norm (outside ε)", .isLog = true}, {},
                        diagnosticPlaceholders[1])),
      turn_(stepChart("turn", "Turn by clipping", {.title = "degrees (outside ε)", .least = 0},
                      {{"angle between the clipped and the unclipped sum", Ink::green, 1}},
                      diagnosticPlaceholders[2])),
      guide_(new EmptyState) {
  norms_->edit().series.back().setsRange = false;
  addEpsilonSeries(epsilon_->edit());
  addEpsilonSeries(epsilon_->edit(), true);
  connect(norms_, &ChartView::levelDragged, this, &TrainCharts::boundDragged);

  connect(guide_->button(), &QPushButton::clicked, this, &TrainCharts::wantsOwnData);
  guide_->setObjectName("guide");

  auto* grid = new EvenGrid(this, 2, EvenGrid::Cells::fill);
  grid->addWidget(guide_);
  for (ChartView* view : all()) grid->addWidget(view);
  clear();
}

void TrainCharts::showDiagnostic(Diagnostic diagnostic) {
  diagnostic_ = diagnostic;
  arrange();
}

void TrainCharts::arrange() {
  const ChartView* diagnostic = all().at(3 + static_cast<int>(diagnostic_));
  for (qsizetype i = 0; ChartView* view : all()) {
    view->setVisible((i++ < 3 || view == diagnostic) &&
                     (!view->content().isEmpty() || expected_.contains(view)));
  }
  guide_->setVisible(loss_->isHidden() && quality_->isHidden());
}

void TrainCharts::begin(const RunPlan& plan, const std::string& task, bool isRun) {
  clear();
  const bool isScored =
      plan.experiment.data.holds_out() && !(plan.is_release() && plan.overhead.has_noisy_scores);
  expected_.clear();
  if (plan.noise_multiplier > 0) expected_ << epsilon_;
  if (isRun && isScored) expected_ << loss_ << quality_;
  if (isRun && !plan.is_release()) expected_ << loss_ << norms_ << layers_ << turn_;
  isBlind_ = isRun && plan.is_release() && !isScored;
  if (isBlind_) {
    guide_->say("A Release run", whyReleaseIsBlank);
    guide_->setButtonText({});
  }
  last_ = {.noise_multiplier = plan.noise_multiplier,
           .max_grad_norm =
               plan.experiment.privacy.enabled ? *plan.experiment.privacy.max_grad_norm : INFINITY,
           .learning_rate = *plan.experiment.optimizer.learning_rate};
  const bool isRegression = task == "regression";
  const bool predictsTokens = task == "next_token";
  quality_->edit().title = predictsTokens ? "Perplexity" : isRegression ? "Error" : "Accuracy";
  quality_->edit().y.title = predictsTokens ? "perplexity" : isRegression ? "RMSE" : "accuracy (%)";
  quality_->edit().y.isLog = predictsTokens;

  Chart& epsilon = epsilon_->edit();
  epsilon.level.reset();
  if (const auto budget = budgetOf(plan); budget && plan.noise_multiplier > 0)
    epsilon.level = Level{*budget, "budget " + numberText(*budget)};

  layers_->edit().series.clear();
  for (std::size_t i = 0; i < std::min(plan.model.groups.size(), mostLayersShown); ++i) {
    const auto layer =
        std::ranges::find(plan.model.layers, plan.model.groups[i], &LayerSummary::name);
    layers_->edit().series.push_back(
        {qs(layer->name + ' ' + layer->type), static_cast<Ink>(i % 6), 1});
  }
  loss_->edit().series[1].name = quality_->edit().series[0].name =
      !plan.overhead.has_noisy_scores ? "held-out"
      : plan.is_release()             ? "held-out, with noise"
                                      : "held-out (outside ε)";
  loss_->edit().series[0].inLegend = !plan.is_release();
  loss_->edit().series[1].inLegend = plan.experiment.data.holds_out();
  plannedSteps_ = static_cast<double>(std::max<std::int64_t>(plan.steps, 1));
  fitSteps();
  arrange();
  for (ChartView* view : all()) view->resetZoom();
  if (plan.model.groups.size() > mostLayersShown) {
    layers_->edit().caption =
        QString("the first %1 of %2").arg(mostLayersShown).arg(plan.model.groups.size());
  }
}

std::size_t TrainCharts::ownSeries(const ChartView* view) const {
  return view->content().series.size() - (all().first(3).contains(view) ? overlays_ : 0);
}

void TrainCharts::fitSteps() {
  for (ChartView* view : all()) view->edit().x.most = std::max(plannedSteps_, overlaidSteps_);
}

void TrainCharts::showOverlays(const QList<Overlay>& overlays) {
  constexpr std::array inks{Ink::muted, Ink::green, Ink::purple, Ink::red, Ink::sky, Ink::text};
  overlaidSteps_ = 0;
  for (const auto& [view, curve] : {std::pair(loss_, &Overlay::loss),
                                    {quality_, &Overlay::quality},
                                    {epsilon_, &Overlay::epsilon}}) {
    auto& series = view->edit().series;
    series.resize(ownSeries(view));
    for (std::size_t i = 0; const Overlay& overlay : overlays) {
      series.push_back(
          {overlay.name, inks.at(i++ % inks.size()), 1.4, Qt::DashLine, view == quality_});
      series.back().trace.assign(overlay.*curve);
      if (!(overlay.*curve).empty())
        overlaidSteps_ = std::max(overlaidSteps_, (overlay.*curve).back().x());
    }
  }
  overlays_ = overlays.size();
  fitSteps();
  arrange();
}

void TrainCharts::clear() {
  last_ = {};
  for (ChartView* view : all()) {
    Chart& chart = view->edit();
    for (std::size_t i = 0; i < ownSeries(view); ++i) chart.series[i].trace = {};
    chart.marks.clear();
    chart.caption.clear();
    chart.guide.reset();
  }
  expected_ = {epsilon_};
  guide_->say("Train a model with a privacy guarantee", pathToAModel);
  guide_->setButtonText("Open your own file…");
  arrange();
}

void TrainCharts::record(const StepReport& report) {
  const auto step = static_cast<double>(report.step);
  loss_->edit().series[0].trace.append({step, report.loss});
  for (std::size_t i = 0;
       const double norm : {report.norm_high, report.norm_median, report.norm_low}) {
    norms_->edit().series[i++].trace.append({step, norm});
  }
  auto& layers = layers_->edit().series;
  for (std::size_t i = 0; i < std::min(layers.size(), report.layer_norms.size()); ++i) {
    layers[i].trace.append({step, report.layer_norms[i]});
  }
  turn_->edit().series[0].trace.append({step, report.turn});
  if (report.steered) mark(report);
  last_ = report;
}

void TrainCharts::mark(const StepReport& report) {
  QStringList changes;
  for (const auto& [name, field] : {std::pair("σ ", &StepReport::noise_multiplier),
                                    {"C ", &StepReport::max_grad_norm},
                                    {"rate ", &StepReport::learning_rate}}) {
    if (report.*field != last_.*field) changes << name + numberText(report.*field, 3);
  }
  for (ChartView* view : all())
    view->edit().marks.append({static_cast<double>(report.step), changes.join(", ")});
}

void TrainCharts::record(const Evaluation& evaluation) {
  if (isBlind_) return;
  const auto step = static_cast<double>(evaluation.step);
  loss_->edit().series[1].trace.append({step, evaluation.loss});
  Chart& quality = quality_->edit();
  quality.series[0].trace.append({step, chartedScore(evaluation)});
  if (evaluation.has_rare_outcome()) {
    quality.title = quality.y.title = "AUC";
    quality.caption = "accuracy " + percentText(evaluation.accuracy);
  } else if (std::isfinite(evaluation.auc)) {
    quality.caption = "AUC " + numberText(evaluation.auc, 3);
  }
}

void TrainCharts::showEpsilon(const EpsilonTracker& tracker) {
  Chart& chart = epsilon_->edit();
  setEpsilonSeries(chart, 0, tracker.curve());
  setEpsilonSeries(chart, 3, tracker.forecast());
  const auto& ending = tracker.ending();
  chart.caption = tracker.forecast().empty() || !ending
                      ? ""
                      : "dashed: forecast, to ε " + epsilonText(ending->epsilon);
  budgetStep_.reset();
  if (ending && static_cast<double>(ending->step) < plannedSteps_) budgetStep_ = ending->step;
  pointAt(pointedStep_);
}

void TrainCharts::pointAt(std::optional<std::int64_t> step) {
  pointedStep_ = step;
  const auto guide = [](std::optional<std::int64_t> at, const char* text) {
    return at ? std::optional(std::pair(static_cast<double>(*at), text + countText(*at)))
              : std::nullopt;
  };
  for (ChartView* view : all()) {
    const auto line = view == epsilon_ && !step ? guide(budgetStep_, "budget spent at step ")
                                                : guide(step, "step ");
    if (line != view->content().guide) view->edit().guide = line;
  }
}

void TrainCharts::showBound(std::optional<double> bound) {
  const auto& shown = norms_->content().level;
  if (bound == (shown ? std::optional(shown->value) : std::nullopt)) return;
  norms_->edit().level =
      bound ? std::optional(Level{*bound, "C " + numberText(*bound, 3), true}) : std::nullopt;
}

void TrainCharts::refresh() {
  QString caption;
  if (std::isfinite(last_.share_clipped) && std::isfinite(last_.max_grad_norm))
    caption = percentText(last_.share_clipped, 0) + " clipped";
  if (last_.noise > 0)
    caption += " · signal/noise " + QString::number(last_.signal / last_.noise, 'f', 2);
  if (caption != norms_->content().caption) norms_->edit().caption = caption;
  drawsTopRow_ = !drawsTopRow_;
  for (ChartView* view : drawsTopRow_ ? all().first(2) : all().sliced(2)) view->refresh();
}

}  // namespace noisefloor::ui
