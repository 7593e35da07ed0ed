#include "engine/runs/sweeps/sweep_outcome.h"

#include <map>
#include <set>

#include "engine/base/text.h"

namespace noisefloor {
namespace {

using Point = SweepOutcome::Point;

/// Calibration gives an ε just below its target, so points within this factor have the same budget.
constexpr double same_budget = 1.005;

double score_by(Metric metric, const Evaluation& test) {
  return std::array{test.accuracy, test.auc, test.loss, test.rmse, test.perplexity}.at(
      static_cast<std::size_t>(metric));
}

bool grows_with_quality(Metric metric) {
  return metric == Metric::accuracy || metric == Metric::auc;
}

/// Of each budget's points, keeps the one that was repeated, or until then the best.
void keep_best_rates(std::map<std::size_t, Point>& points, const SweepOutcome& outcome) {
  std::map<std::string, std::size_t> best;
  for (const auto& [index, point] : points) {
    std::size_t& leader = best.try_emplace(budget_of(point.settings), index).first->second;
    const Point& other = points.at(leader);
    if (point.runs.size() > other.runs.size() ||
        (point.runs.size() == other.runs.size() && outcome.is_better(point.score, other.score)))
      leader = index;
  }
  std::erase_if(points, [&](const auto& one) {
    return best.at(budget_of(one.second.settings)) != one.first;
  });
}

/// Points of one budget keep their order, although the noisy count moves the last digits of ε.
void sort_by_budget(std::vector<Point>& points) {
  std::set<double> epsilons;
  for (const Point& point : points) epsilons.insert(point.epsilon);
  std::set<double> budgets;
  for (const double epsilon : epsilons) {
    if (budgets.empty() || epsilon > *budgets.rbegin() * same_budget) budgets.insert(epsilon);
  }
  std::ranges::stable_sort(points, {}, [&](const Point& point) {
    return *std::prev(budgets.upper_bound(point.epsilon));
  });
}

void add_run(Point& point, const StoredRun& run, Metric metric) {
  const double score = score_by(metric, run.evaluation);
  if (!std::isfinite(score)) return;
  point.runs.push_back({run.entry.id, run.entry.epsilon, score});
  const auto count = static_cast<double>(point.runs.size());
  const auto average = [&](std::vector<double>& means, const std::vector<double>& values) {
    means.resize(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) means[i] += (values[i] - means[i]) / count;
  };
  point.epsilon = std::max(point.epsilon, run.entry.epsilon);
  point.score += (score - point.score) / count;
  point.accuracy += (run.evaluation.accuracy - point.accuracy) / count;
  point.low = count == 1 ? score : std::min(point.low, score);
  point.high = std::max(point.high, score);
  average(point.class_accuracy, run.evaluation.class_accuracy);
  average(point.group_accuracy, run.evaluation.group_accuracy);
}

}  // namespace

Metric metric_for(const Evaluation& evaluation) {
  if (!std::isnan(evaluation.perplexity)) return Metric::perplexity;
  if (evaluation.has_rare_outcome()) return Metric::auc;
  if (std::isnan(evaluation.accuracy)) return Metric::rmse;
  return evaluation.guess_accuracy > 1 - rare_outcome_share ? Metric::loss : Metric::accuracy;
}

double ranking_score(const Evaluation& evaluation) {
  const Metric metric = metric_for(evaluation);
  const double value = score_by(metric, evaluation) * (grows_with_quality(metric) ? 1 : -1);
  return std::isfinite(value) ? value : -1e300;
}

const char* SweepOutcome::score_name() const {
  return std::array{"accuracy", "AUC", "loss", "RMSE", "perplexity"}.at(
      static_cast<std::size_t>(metric));
}

bool SweepOutcome::is_better(double a, double b) const {
  return grows_with_quality(metric) ? a > b : a < b;
}

std::vector<const Point*> SweepOutcome::curve() const {
  std::vector<const Point*> best;
  double budget = -1;
  for (const Point& point : points) {
    if (point.epsilon > budget * same_budget) {
      budget = point.epsilon;
      best.push_back(&point);
    }
    if (is_better(point.score, best.back()->score)) best.back() = &point;
  }
  return best;
}

const Point* SweepOutcome::best() const {
  return points.empty()
             ? nullptr
             : &*std::ranges::min_element(
                   points, [&](double a, double b) { return is_better(a, b); }, &Point::score);
}

std::optional<SweepOutcome::Cost> SweepOutcome::cost(const Point& point) const {
  if (!plain || !clipping) return {};
  const double sign = grows_with_quality(metric) ? 1 : -1;
  return Cost{sign * (plain->score - clipping->score), sign * (clipping->score - point.score)};
}

SweepOutcome sweep_outcome(const Workspace& workspace, const Sweep& sweep) {
  SweepOutcome outcome;
  for (const auto& [key, value] : sweep.points.at(0).items()) {
    if (!sweep.picks_rates || key != rate_key) outcome.axes.push_back(key);
  }
  std::map<std::size_t, Point> whole;
  std::map<std::size_t, Point> partial;
  for (const RunEntry& entry : workspace.runs(sweep.id)) {
    if (!entry.has_ended() || entry.status == "failed" ||
        (entry.can_resume() && !sweep.is_adaptive))
      continue;
    const StoredRun run = workspace.run(entry.id, false);
    if (whole.empty() && partial.empty()) outcome.metric = metric_for(run.evaluation);
    if (std::isfinite(entry.epsilon)) {
      outcome.subject =
          fmt::format("{} on {} · δ = {}, {} upper bound",
                      sweep.points[0].contains("model.preset") ? "presets" : entry.model,
                      entry.data, format_number(entry.delta),
                      run.plan.experiment.privacy.accountant == "prv" ? "PRV" : "RDP");
    }
    outcome.classes = run.data.classes;
    outcome.groups = run.data.groups;
    Point& point = (entry.can_resume() ? partial : whole)[sweep.point_of(entry.trial)];
    point.settings = sweep.points[sweep.point_of(entry.trial)];
    add_run(point, run, outcome.metric);
  }
  if (sweep.picks_rates) keep_best_rates(whole, outcome);
  for (auto& [index, point] : partial) {
    if (!point.runs.empty() && !whole.contains(index)) outcome.dropped.push_back(std::move(point));
  }
  for (auto& [index, point] : whole) {
    if (point.runs.empty()) continue;
    const std::string baseline = point.settings.value("baseline", "");
    if (baseline.empty()) {
      outcome.points.push_back(std::move(point));
    } else {
      (baseline == "plain" ? outcome.plain : outcome.clipping) = std::move(point);
    }
  }
  sort_by_budget(outcome.points);
  for (Point& point : outcome.points) {
    point.is_on_front = std::ranges::none_of(outcome.points, [&](const Point& other) {
      return other.epsilon <= point.epsilon * same_budget &&
             outcome.is_better(other.score, point.score);
    });
  }
  return outcome;
}

}  // namespace noisefloor
