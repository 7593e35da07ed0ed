#include "engine/runs/sweeps/sweep_outcome.h"

#include <map>

#include "engine/base/text.h"

namespace noisefloor {
namespace {

using Point = SweepOutcome::Point;

/// Calibration gives an ε just below its target, so points within this factor have the same budget.
constexpr double same_budget = 1.005;

void add_run(Point& point, const StoredRun& run, const SweepOutcome& outcome) {
  const double score = outcome.is_regression ? run.evaluation.rmse
                       : outcome.is_auc      ? run.evaluation.auc
                                             : run.evaluation.accuracy;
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

double ranking_score(const Evaluation& evaluation) {
  const double value = evaluation.has_rare_outcome()        ? evaluation.auc
                       : std::isfinite(evaluation.accuracy) ? evaluation.accuracy
                                                            : -evaluation.rmse;
  return std::isfinite(value) ? value : -1e300;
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
  const double sign = is_regression ? -1 : 1;
  return Cost{sign * (plain->score - clipping->score), sign * (clipping->score - point.score)};
}

SweepOutcome sweep_outcome(const Workspace& workspace, const Sweep& sweep) {
  SweepOutcome outcome;
  std::map<std::size_t, Point> whole;
  std::map<std::size_t, Point> partial;
  const std::vector<RunEntry> entries = workspace.runs(sweep.id);
  outcome.is_auc = std::ranges::any_of(
      entries, [](const RunEntry& entry) { return !std::isnan(entry.rare_outcome_auc); });
  for (const RunEntry& entry : entries) {
    if (!entry.has_ended() || (entry.can_resume() && !sweep.is_adaptive)) continue;
    const StoredRun run = workspace.run(entry.id, false);
    outcome.is_regression = run.data.is_regression();
    if (std::isfinite(entry.epsilon)) {
      outcome.subject = fmt::format(
          "{} on {} · δ = {}, {} upper bound", entry.model, entry.data, format_number(entry.delta),
          run.plan.experiment.privacy.accountant == "prv" ? "PRV" : "RDP");
    }
    outcome.classes = run.data.classes;
    outcome.groups = run.data.groups;
    Point& point = (entry.can_resume() ? partial : whole)[sweep.point_of(entry.trial)];
    point.settings = sweep.points[sweep.point_of(entry.trial)];
    add_run(point, run, outcome);
  }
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
  std::ranges::stable_sort(outcome.points, {}, &Point::epsilon);
  for (Point& point : outcome.points) {
    point.is_on_front = std::ranges::none_of(outcome.points, [&](const Point& other) {
      return other.epsilon <= point.epsilon * same_budget &&
             outcome.is_better(other.score, point.score);
    });
  }
  return outcome;
}

}  // namespace noisefloor
