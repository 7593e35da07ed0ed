#include "engine/privacy/statistics/noisy_scores.h"

#include <algorithm>
#include <functional>
#include <numbers>
#include <numeric>

#include "engine/spec/headline.h"

namespace noisefloor {
namespace {

/// The widest margin of an AUC, a loss or an RMSE that is still given.
constexpr double widest_figure_margin = 0.15;
/// Each loss is capped at this, the cross-entropy of giving the true class 0.7%.
constexpr double greatest_loss = 5;

using Outcomes = std::vector<Outcome>;

std::int64_t everyone(const Outcome& /*row*/) { return 0; }

/// For each part, the mean of a value from 0 to 1. A row whose part is −1 is in none, and a value
/// that is NaN counts as 1. A unit adds its value to one sum and the rest of 1 to another.
template <typename Part, typename Value>
std::vector<Score> noisy_means(const Outcomes& outcomes, std::int64_t parts, const Part& part_of,
                               const Value& value_of, Queries& queries, double share,
                               std::vector<double>* weights = nullptr) {
  std::vector<double> sums(2 * parts);
  for (const Outcome& row : outcomes) {
    const std::int64_t part = std::invoke(part_of, row);
    if (part < 0) continue;
    const double raw = std::invoke(value_of, row);
    const double value = raw < 1 ? std::max(raw, 0.0) : 1;
    sums[2 * part] += row.weight * value;
    sums[2 * part + 1] += row.weight * (1 - value);
  }
  sums = queries.sums(std::move(sums), 1, share);
  std::vector<Score> means;
  for (std::size_t i = 0; i < sums.size(); i += 2) {
    means.push_back(share_of(sums[i], sums[i + 1], queries.noise(share)));
    if (weights != nullptr) weights->push_back(sums[i] + sums[i + 1]);
  }
  return means;
}

template <typename Part>
std::vector<Score> accuracies(const Outcomes& outcomes, std::int64_t parts, const Part& part_of,
                              Queries& queries, double share,
                              std::vector<double>* weights = nullptr) {
  std::vector<Score> scores =
      noisy_means(outcomes, parts, part_of, &Outcome::is_right, queries, share, weights);
  for (Score& score : scores) score = withheld_if_noisy(score);
  return scores;
}

/// The mean of the losses in each part, each counted as `cap` at most.
template <typename Part>
std::vector<Score> mean_losses(const Outcomes& outcomes, std::int64_t parts, const Part& part_of,
                               double Outcome::* loss, double cap, Queries& queries, double share) {
  std::vector<Score> means = noisy_means(
      outcomes, parts, part_of, [&](const Outcome& row) { return row.*loss / cap; }, queries,
      share);
  // If many losses are at the cap, the true mean could be anything, so the margin is the cap.
  for (Score& mean : means) mean = {cap * mean.value, cap * (mean.value < 0.4 ? mean.margin : 1)};
  return means;
}

/// The mean of a value that is cut off at ±`reach`, as a Score.
template <typename Value>
Score bounded_mean(const Outcomes& outcomes, const Value& value_of, double reach, double units,
                   Queries& queries, double share) {
  double sum = 0;
  for (const Outcome& row : outcomes) {
    const double value = value_of(row) / reach;
    sum += std::isnan(value) ? 0 : row.weight * std::clamp(value, -1.0, 1.0);
  }
  return {reach * std::clamp(queries.sums({sum}, 1, share)[0] / units, -1.0, 1.0),
          reach * deviations_of_margin * queries.noise(share) / units};
}

Score root_of(const Score& square, double scale) {
  const double root = std::sqrt(square.value);
  const double margin = root - std::sqrt(std::max(square.value - square.margin, 0.0));
  const Score rmse =
      withheld_if_noisy({root, std::max(square.margin / 2, margin)}, widest_figure_margin);
  return {rmse.value * scale, rmse.margin * scale};
}

Scores regression_scores(Outcomes& outcomes, const ScoredTask& task, Queries& queries) {
  // Shares of the budget: 11 for the error and 1 for its cap, 3 each for the guess, the grid and
  // the groups, and 2 for the correction.
  const bool has_grid = task.target_mean.has_value();
  const double part = queries.left() / (15 + (has_grid ? 3 : 0) + (task.groups > 0 ? 3 : 0) +
                                        (task.corrects ? 2 : 0));
  Scores scores;
  if (task.corrects) {
    const auto [bias, margin] = bounded_mean(
        outcomes, [](const Outcome& row) { return row.target - row.output; }, 4, task.units,
        queries, 2 * part);
    const double doubt = std::pow(margin / deviations_of_margin, 2) + 1 / task.units;
    scores.correction.shift = bias * bias > doubt ? bias - doubt / bias : 0;
    for (Outcome& row : outcomes) {
      row.output += scores.correction.shift;
      row.squared_error = std::pow(row.target - row.output, 2);
    }
  }
  const double widest_cap = std::clamp(task.units / (30 * queries.noise(11 * part)), 4.0, 25.0);
  // The noise grows with the cap, and would hide the small errors of a good model.
  const Score rough =
      mean_losses(outcomes, 1, everyone, &Outcome::squared_error, 4, queries, part)[0];
  const double upper = rough.value + rough.margin;
  const double cap = upper < widest_cap / 50 ? std::max(50 * upper, 0.1) : widest_cap;
  const Score square =
      mean_losses(outcomes, 1, everyone, &Outcome::squared_error, cap, queries, 11 * part)[0];
  scores.loss = withheld_if_noisy(square, widest_figure_margin);
  scores.rmse = root_of(square, task.target_scale);
  // The target was centred by the preparation, so guessing its mean is guessing 0.
  scores.guess_loss = mean_losses(outcomes, 1, everyone, &Outcome::squared_target, widest_cap,
                                  queries, 3 * part)[0];
  scores.guess_rmse = root_of(scores.guess_loss, task.target_scale);
  scores.guess_loss = withheld_if_noisy(scores.guess_loss, 2 * widest_figure_margin);
  if (task.groups > 0) {
    for (const Score& group : mean_losses(outcomes, task.groups, &Outcome::group,
                                          &Outcome::squared_error, cap, queries, 3 * part))
      scores.group_rmse.push_back(root_of(group, task.target_scale));
  }
  if (!has_grid) return scores;

  constexpr double reach = 3;
  const double noise = queries.noise(3 * part);
  const auto size = static_cast<std::size_t>(std::clamp(std::sqrt(task.units / noise), 5.0, 20.0));
  std::vector<double> counts =
      queries.sums(count_predictions(outcomes, -reach, reach, size), 1, 3 * part);
  for (double& count : counts) count = count > 2.5 * noise ? std::round(count) : 0;
  scores.grid = as_grid(counts, -reach, reach, task);
  return scores;
}

Score mean_class_loss(const Outcomes& outcomes, Queries& queries, double share) {
  return withheld_if_noisy(
      mean_losses(outcomes, 1, everyone, &Outcome::loss, greatest_loss, queries, share)[0],
      widest_figure_margin);
}

/// Sets what a guess scores, from noisy counts of the classes with noise of this deviation.
void describe_guess(const std::vector<double>& counts, double noise, Scores& scores) {
  const double total = std::accumulate(counts.begin(), counts.end(), 0.0);
  const double most = std::ranges::max(counts);
  const double others = std::sqrt(static_cast<double>(counts.size() - 1));
  scores.guess_accuracy = share_of(most, total - most, noise);
  const double share = scores.guess_accuracy.value;
  if (std::isnan(share)) return;
  scores.guess_accuracy.margin =
      deviations_of_margin * noise * std::hypot(share * others, 1 - share) / total;
  const double slope = std::max(std::abs(logit(std::min(share, 0.999))), 0.5);
  scores.guess_loss = {entropy_of(counts), scores.guess_accuracy.margin * slope};
}

Scores multiclass_scores(const Outcomes& outcomes, const ScoredTask& task, Queries& queries) {
  // Shares of the budget: 4 for the accuracy, 2 for the groups, 1 each for the classes and the
  // loss.
  const double part = queries.left() / (task.groups > 0 ? 8 : 6);
  Scores scores;
  scores.accuracy = accuracies(outcomes, 1, everyone, queries, 4 * part)[0];
  scores.loss = mean_class_loss(outcomes, queries, part);
  std::vector<double> counts;
  scores.class_accuracy =
      accuracies(outcomes, task.classes, &Outcome::label, queries, part, &counts);
  describe_guess(counts, std::numbers::sqrt2 * queries.noise(part), scores);
  if (task.groups > 0)
    scores.group_accuracy = accuracies(outcomes, task.groups, &Outcome::group, queries, 2 * part);
  return scores;
}

Scores token_scores(const Outcomes& outcomes, const ScoredTask& task, Queries& queries) {
  // Shares of the budget: 4 for the loss and 1 for the accuracy.
  const double part = queries.left() / 5;
  Scores scores;
  scores.guess_loss = {std::log(static_cast<double>(task.tokens))};
  const double cap = std::max(3 * scores.guess_loss.value, greatest_loss);
  const Score loss = mean_losses(outcomes, 1, everyone, &Outcome::loss, cap, queries, 4 * part)[0];
  scores.loss = withheld_if_noisy(loss, 2 * widest_figure_margin);
  scores.perplexity = {std::exp(scores.loss.value),
                       std::exp(std::fmax(scores.loss.value, 0)) * std::expm1(scores.loss.margin)};
  scores.accuracy = withheld_if_noisy(
      noisy_means(outcomes, 1, everyone, &Outcome::share_right, queries, part)[0]);
  return scores;
}

Score area_under_roc(const RiskHistogram& risks) {
  const double negatives = std::accumulate(risks.negatives.begin(), risks.negatives.end(), 0.0);
  const double positives = std::accumulate(risks.positives.begin(), risks.positives.end(), 0.0);
  if (std::min(negatives, positives) < 1) return {NAN, 1};

  // For each count, the share of the other class that it is rightly ranked against.
  std::vector<std::array<double, 2>> wins;
  std::array<double, 2> below{};
  double area = 0;
  double ties = 0;
  for (std::size_t i = 0; i < risks.negatives.size(); ++i) {
    const std::array own{risks.negatives[i] / negatives, risks.positives[i] / positives};
    wins.push_back({1 - below[1] - own[1] / 2, below[0] + own[0] / 2});
    area += own[1] * wins.back()[1];
    ties += own[0] * own[1];
    below = {below[0] + own[0], below[1] + own[1]};
  }
  double squares = 0;
  for (const auto& [negative, positive] : wins)
    squares +=
        std::pow((negative - area) / negatives, 2) + std::pow((positive - area) / positives, 2);
  // A pair within one bin counts as a tie, although the model ranks somewhat over half of those.
  const double margin =
      deviations_of_margin * risks.noise * std::sqrt(squares) + std::abs(ties) / 10;
  return withheld_if_noisy({std::clamp(area, 0.0, 1.0), margin}, widest_figure_margin);
}

/// Edges that are evenly spaced in log-odds, over the range in which both classes are expected. Few
/// bins lose less to the noise than many, so they have to be in the right place.
std::vector<double> find_edges(const Outcomes& outcomes, const ScoredTask& task, int bins,
                               Queries& queries, double share) {
  const double mean = bounded_mean(
                          outcomes, [](const Outcome& row) { return row.output; }, 8, task.units,
                          queries, share / 2)
                          .value;
  const auto distance = [&](const Outcome& row) { return std::abs(row.output - mean) - 2; };
  const auto [excess, margin] = bounded_mean(outcomes, distance, 2, task.units, queries, share / 2);
  const double deviation = 1.25 * std::clamp(std::max(excess + 2, margin / 2), 0.05, 4.0);
  // If the log-odds are Gaussian, the rarer class lies one variance nearer to 0 than the other.
  const double apart = std::copysign(std::min(deviation * deviation, std::abs(mean)), -mean);
  const double centre = mean + apart / 2;
  // Further out, probabilities are too close to 1 to tell the edges apart.
  const double reach = std::min(deviation * (0.5 * std::log(bins) + 0.2) + std::abs(apart) / 4,
                                12 - std::abs(centre));
  std::vector<double> edges{0};
  for (int i = 1; i < bins; ++i)
    edges.push_back(logistic(centre + reach * (2.0 * (i - 1) / (bins - 2) - 1)));
  edges.push_back(1);
  return edges;
}

/// A unit adds 1 to a count, and at most ½ to the sum that places its bin's mean.
RiskHistogram noisy_risks(const Outcomes& outcomes, std::vector<double> edges,
                          std::int64_t positive_class, Queries& queries, double share) {
  const double sensitivity = std::hypot(1, 0.5);
  RiskHistogram risks = count_risks({}, std::move(edges), positive_class);
  const auto width = [&](std::size_t i) { return risks.edges[i + 1] - risks.edges[i]; };
  std::vector<double> sums(3 * risks.means.size());
  for (const Outcome& row : outcomes) {
    const double probability = std::isnan(row.output) ? 0.5 : logistic(row.output);
    const std::size_t i = risks.bin_of(probability);
    const double place = std::clamp((probability - risks.edges[i]) / width(i), 0.0, 1.0);
    sums[3 * i + (row.label == positive_class ? 1 : 0)] += row.weight;
    sums[3 * i + 2] += row.weight * (place - 0.5);
  }
  sums = queries.sums(std::move(sums), sensitivity, share);
  risks.noise = sensitivity * queries.noise(share);
  for (std::size_t i = 0; i < risks.means.size(); ++i) {
    risks.negatives[i] = sums[3 * i];
    risks.positives[i] = sums[3 * i + 1];
    // The first and the last bin may be wide, and then their units lie near the inner edge.
    const double middle = width(std::clamp<std::size_t>(i, 1, risks.means.size() - 2));
    const double inner = std::min(middle / width(i), 0.5);
    const double usual = i == 0 ? 1 - inner : i + 1 == risks.means.size() ? inner : 0.5;
    const double units = std::max(sums[3 * i] + sums[3 * i + 1], 1.0);
    const double trust = units * units / (units * units + std::pow(risks.noise / (0.4 * inner), 2));
    const double place = std::lerp(usual, 0.5 + sums[3 * i + 2] / units, trust);
    risks.means[i] = risks.edges[i] + width(i) * std::clamp(place, 0.01, 0.99);
  }
  return risks;
}

std::vector<Score> group_aucs(const Outcomes& outcomes, const ScoredTask& task,
                              const std::vector<double>& edges, Queries& queries, double share) {
  const std::size_t step = (edges.size() + 5) / 7;
  RiskHistogram risks{.noise = queries.noise(share)};
  for (std::size_t i = 0; i + 1 < edges.size(); i += step) risks.edges.push_back(edges[i]);
  risks.edges.push_back(1);
  const std::int64_t bins = std::ssize(risks.edges) - 1;
  std::vector<double> counts(2 * bins * task.groups);
  for (const Outcome& row : outcomes) {
    if (row.group < 0) continue;
    const std::int64_t side = 2 * row.group + (row.label == task.positive_class ? 1 : 0);
    counts[side * bins + risks.bin_of(logistic(row.output))] += row.weight;
  }
  counts = queries.sums(std::move(counts), 1, share);
  std::vector<Score> scores;
  for (auto group = counts.begin(); group != counts.end(); group += 2 * bins) {
    risks.negatives.assign(group, group + bins);
    risks.positives.assign(group + bins, group + 2 * bins);
    scores.push_back(area_under_roc(risks));
  }
  return scores;
}

Scores binary_scores(Outcomes& outcomes, const ScoredTask& task, Queries& queries) {
  const double rarer = std::isnan(task.positive_share)
                           ? 0.3
                           : std::min(task.positive_share, 1 - task.positive_share);
  const double group_share = task.groups > 0 ? queries.left() / 4 : 0;
  const double budget = queries.left() - group_share;
  // Of the rest, the score that is the headline gets the most.
  const double risks_share = budget * (rarer < rare_outcome_share ? 0.66 : 0.34);
  const int bins = static_cast<int>(
      std::clamp(1.5 * std::sqrt(rarer * task.units / queries.noise(risks_share)), 5.0, 64.0));
  std::vector<double> edges = find_edges(outcomes, task, bins, queries, 0.05 * budget);

  Scores scores;
  scores.risks = noisy_risks(outcomes, std::move(edges), task.positive_class, queries, risks_share);
  scores.auc = area_under_roc(scores.risks);
  const Confusion totals = confusion_at(scores.risks, 0);
  describe_guess({totals.negatives, totals.positives}, scores.risks.noise * std::sqrt(bins),
                 scores);
  if (task.corrects) {
    scores.correction = fit_correction(scores.risks);
    scores.risks = corrected(scores.risks, scores.correction);
  }
  scores.threshold = std::isnan(task.threshold) ? default_threshold(scores.risks) : task.threshold;
  for (Outcome& row : task.corrects ? std::span(outcomes) : std::span<Outcome>()) {
    row.output = scores.correction.slope * row.output + scores.correction.shift;
    row.guess =
        logistic(row.output) >= scores.threshold ? task.positive_class : 1 - task.positive_class;
    row.loss = std::log1p(std::exp(row.label == task.positive_class ? -row.output : row.output));
  }
  describe_classes(scores, task.positive_class);

  scores.loss = mean_class_loss(outcomes, queries, 0.14 * budget);
  if (task.groups > 0) {
    scores.group_accuracy =
        accuracies(outcomes, task.groups, &Outcome::group, queries, group_share / 2);
    scores.group_auc = group_aucs(outcomes, task, scores.risks.edges, queries, group_share / 2);
  }
  scores.accuracy = accuracies(outcomes, 1, everyone, queries, queries.left())[0];
  return scores;
}

}  // namespace

Released<Scores> noisy_scores(std::vector<Outcome> outcomes, const ScoredTask& task,
                              Queries& queries) {
  ScoredTask sized = task;
  sized.units = std::max(task.units, 1.0);
  Scores scores = task.tokens > 0     ? token_scores(outcomes, sized, queries)
                  : task.classes == 0 ? regression_scores(outcomes, sized, queries)
                  : task.classes == 2 ? binary_scores(outcomes, sized, queries)
                                      : multiclass_scores(outcomes, sized, queries);
  scores.units = sized.units;
  return queries.release(std::move(scores));
}

}  // namespace noisefloor
