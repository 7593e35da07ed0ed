#include "engine/privacy/statistics/noisy_scores.h"

#include <algorithm>
#include <functional>

namespace noisefloor {
namespace {

constexpr double widest_margin = 0.05;
constexpr double deviations_of_margin = 1.96;
/// Each loss is capped at this, the cross-entropy of giving the true class 0.7%.
constexpr double greatest_loss = 5;

Score withheld_if_noisy(double value, double margin, double widest) {
  if (!(margin <= widest)) return {NAN, std::isfinite(margin) ? margin : 1};
  return {std::round(value * 1e6) / 1e6, margin};
}

/// yes / (yes + no), where each has noise of this deviation.
Score share_of(double yes, double no, double noise) {
  if (yes + no < 2 * noise) return {NAN, 1};
  const double share = std::clamp(yes / (yes + no), 0.0, 1.0);
  return {share, deviations_of_margin * noise * std::hypot(share, 1 - share) / (yes + no)};
}

/// The noisy weight of the rows that are right, and of those that are wrong, in each part.
template <typename Part>
std::vector<double> tally(const std::vector<Outcome>& outcomes, std::int64_t parts,
                          const Part& part_of, Queries& queries, double share) {
  std::vector<double> counts(2 * parts);
  for (const Outcome& row : outcomes) {
    if (const std::int64_t part = part_of(row); part >= 0)
      counts[2 * part + (row.is_right() ? 0 : 1)] += row.weight;
  }
  return queries.sums(std::move(counts), 1, share);
}

std::vector<Score> accuracies(const std::vector<double>& counts, double noise) {
  std::vector<Score> scores;
  for (std::size_t i = 0; i < counts.size(); i += 2) {
    const auto [value, margin] = share_of(counts[i], counts[i + 1], noise);
    scores.push_back(withheld_if_noisy(value, margin, widest_margin));
  }
  return scores;
}

/// The mean of the losses, each counted as `cap` at most.
Score mean_loss(const std::vector<Outcome>& outcomes, double Outcome::* loss, double cap,
                Queries& queries, double share) {
  std::vector<double> sums(2);
  for (const Outcome& row : outcomes) {
    const double part = row.*loss < cap ? std::max(row.*loss, 0.0) / cap : 1;
    sums[0] += row.weight * part;
    sums[1] += row.weight * (1 - part);
  }
  sums = queries.sums(std::move(sums), 1, share);
  const auto [value, margin] = share_of(sums[0], sums[1], queries.noise(share));
  // If many losses are at the cap, the true mean could be anything, so the margin is the cap.
  return {cap * value, cap * (value < 0.4 ? margin : 1)};
}

Score area_under_roc(const std::vector<Outcome>& outcomes, double units, Queries& queries,
                     double share) {
  const auto bins = static_cast<std::size_t>(std::clamp(std::sqrt(units), 12.0, 96.0));
  std::vector<double> counts(2 * bins);
  for (const Outcome& row : outcomes) {
    const double odds = std::isfinite(row.log_odds) ? row.log_odds : 0;
    const double place = (odds / (std::abs(odds) + 3) + 1) / 2 * static_cast<double>(bins);
    counts[2 * std::min(static_cast<std::size_t>(place), bins - 1) + row.label] += row.weight;
  }
  counts = queries.sums(std::move(counts), 1, share);
  std::array<double, 2> totals{};
  for (std::size_t i = 0; i < counts.size(); ++i) totals.at(i % 2) += counts[i];
  if (std::min(totals[0], totals[1]) < 1) return {NAN, 1};

  // For each count, the share of the other class that it is rightly ranked against.
  std::vector<double> wins(counts.size());
  std::array<double, 2> below{};
  double area = 0;
  for (std::size_t i = 0; i < counts.size(); i += 2) {
    wins[i] = 1 - (below[1] + counts[i + 1] / 2) / totals[1];
    wins[i + 1] = (below[0] + counts[i] / 2) / totals[0];
    area += counts[i + 1] * wins[i + 1] / totals[1];
    below = {below[0] + counts[i], below[1] + counts[i + 1]};
  }
  double squares = 0;
  for (std::size_t i = 0; i < counts.size(); ++i)
    squares += std::pow((wins[i] - area) / totals.at(i % 2), 2);
  return withheld_if_noisy(std::clamp(area, 0.0, 1.0),
                           deviations_of_margin * queries.noise(share) * std::sqrt(squares),
                           widest_margin);
}

Scores regression_scores(const std::vector<Outcome>& outcomes, const ScoredTask& task,
                         Queries& queries) {
  const double share = queries.left();
  const double cap = std::clamp(task.units / (30 * queries.noise(share)), 4.0, 25.0);
  const auto [square, margin] = mean_loss(outcomes, &Outcome::squared_error, cap, queries, share);
  const double root_margin = std::sqrt(square) - std::sqrt(std::max(square - margin, 0.0));
  Score rmse =
      withheld_if_noisy(std::sqrt(square), std::max(root_margin, margin / 2), 2 * widest_margin);
  rmse = {rmse.value * task.target_scale, rmse.margin * task.target_scale};
  return {.loss = withheld_if_noisy(square, margin, 2 * widest_margin), .rmse = rmse};
}

Scores class_scores(const std::vector<Outcome>& outcomes, const ScoredTask& task,
                    Queries& queries) {
  const bool is_binary = task.classes == 2;
  // Budget shares: 4 for the accuracy, 2 each for AUC and groups, 1 each for classes and loss.
  const double part = queries.left() / (6 + (is_binary ? 2 : 0) + (task.groups > 0 ? 2 : 0));
  const auto all = [](const Outcome&) { return std::int64_t{0}; };
  Scores scores;
  scores.accuracy =
      accuracies(tally(outcomes, 1, all, queries, 4 * part), queries.noise(4 * part))[0];
  const auto [loss, margin] = mean_loss(outcomes, &Outcome::loss, greatest_loss, queries, part);
  scores.loss = withheld_if_noisy(loss, margin, 2 * widest_margin);

  const std::vector<double> counts =
      tally(outcomes, task.classes, std::mem_fn(&Outcome::label), queries, part);
  scores.class_accuracy = accuracies(counts, queries.noise(part));
  if (task.groups > 0) {
    scores.group_accuracy =
        accuracies(tally(outcomes, task.groups, std::mem_fn(&Outcome::group), queries, 2 * part),
                   queries.noise(2 * part));
  }
  if (!is_binary) return scores;
  scores.auc = area_under_roc(outcomes, task.units, queries, 2 * part);
  const auto whole = [&](int i) { return std::max<std::int64_t>(std::llround(counts[i]), 0); };
  if (std::isfinite(scores.class_accuracy[0].value + scores.class_accuracy[1].value))
    scores.confusion = {{whole(0), whole(1)}, {whole(3), whole(2)}};
  return scores;
}

}  // namespace

Released<Scores> noisy_scores(const std::vector<Outcome>& outcomes, const ScoredTask& task,
                              Queries& queries) {
  return queries.release(
      (task.classes == 0 ? regression_scores : class_scores)(outcomes, task, queries));
}

}  // namespace noisefloor
