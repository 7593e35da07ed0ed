#include "engine/export/results.h"

#include "engine/base/text.h"
#include "engine/export/publish.h"

namespace noisefloor {

Results results_of(const StoredRun& run) {
  check_has_model(run);
  const Publication publication = publish(run);
  Results results{.id = run.entry.id,
                  .title = fmt::format("{} on {}", run.entry.model, run.entry.data),
                  .data = *publication.data,
                  .is_noisy = run.plan.overhead.has_noisy_scores &&
                              (run.entry.is_certified || run.plan.is_release()),
                  .threshold = run.threshold,
                  .effects = column_effects(publication)};
  if (!results.is_noisy) {
    results.scores = as_scores(run.evaluation);
  } else if (run.scores) {
    results.scores = **run.scores;
  }
  return results;
}

CurvePoints roc_curve(const RiskHistogram& risks) {
  CurvePoints points;
  for (auto edge = risks.edges.rbegin(); edge != risks.edges.rend(); ++edge) {
    const Confusion counts = confusion_at(risks, *edge);
    const std::array point{counts.false_positive_rate(), counts.recall()};
    if (points.empty() || point != points.back()) points.push_back(point);
  }
  return points;
}

CurvePoints precision_curve(const RiskHistogram& risks) {
  CurvePoints points;
  for (auto edge = risks.edges.rbegin(); edge != risks.edges.rend(); ++edge) {
    const Confusion counts = confusion_at(risks, *edge);
    const std::array point{counts.recall(), counts.precision()};
    const bool is_telling = counts.flagged() >= std::max(3 * risks.noise, 5.0);
    if (is_telling && (points.empty() || point != points.back())) points.push_back(point);
  }
  return points;
}

CurvePoints calibration_curve(const RiskHistogram& risks) {
  // Each group has about a tenth of the positives and the negatives, counted as shares of each.
  const Confusion totals = confusion_at(risks, 0);
  const double mean = mean_risk(risks);
  const double least_units = std::max(8 * risks.noise, 15.0);
  CurvePoints points;
  double units = 0;
  double predicted = 0;
  double positives = 0;
  for (std::size_t i = 0; i < risks.means.size(); ++i) {
    const double own = std::max(risks.negatives[i] + risks.positives[i], 0.0);
    units += own;
    predicted += own * risks.means[i];
    positives += risks.positives[i];
    const double share = (predicted / mean + (units - predicted) / (1 - mean)) /
                         (2 * (totals.positives + totals.negatives));
    if (units < least_units || (share < 0.1 && i + 1 < risks.means.size())) continue;
    points.push_back({predicted / units, std::clamp(positives / units, 0.0, 1.0)});
    units = predicted = positives = 0;
  }
  return points;
}

std::string describe_threshold(const RiskHistogram& risks, double threshold, const Prepared& data) {
  const Confusion counts = confusion_at(risks, threshold);
  const std::string start = fmt::format("A record is called {} from a probability of {}%.",
                                        in_quotes(data.classes.at(data.positive_class)),
                                        format_number(100 * threshold, 3));
  if (!(counts.flagged() >= 1 && counts.positives >= 1)) return start + " That finds none.";
  return fmt::format(
      "{} That finds {}{:.0f}% of the real cases, and {:.0f}% of those that it flags are right.",
      start, risks.noise > 0 ? "about " : "", 100 * counts.recall(), 100 * counts.precision());
}

std::vector<std::pair<std::string, std::string>> describe_groups(const Scores& scores,
                                                                 const Prepared& data) {
  std::vector<std::pair<std::string, std::string>> groups;
  for (std::size_t i = 0; i < data.groups.size(); ++i) {
    std::vector<std::string> parts;
    for (const auto& [name, list] : {std::pair("AUC ", &scores.group_auc),
                                     {"RMSE ", &scores.group_rmse},
                                     {"accuracy ", &scores.group_accuracy}}) {
      if (i < list->size() && std::isfinite((*list)[i].value))
        parts.push_back(name + score_text((*list)[i], list == &scores.group_accuracy));
    }
    if (!parts.empty()) groups.emplace_back(printable(cut_to(data.groups[i], 60)), joined(parts));
  }
  return groups;
}

}  // namespace noisefloor
