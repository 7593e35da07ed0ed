#include "engine/privacy/statistics/outcomes.h"

#include <algorithm>
#include <numeric>

namespace noisefloor {

RiskHistogram count_risks(std::span<const Outcome> outcomes, std::vector<double> edges,
                          std::int64_t positive_class) {
  const std::vector<double> zeros(edges.size() - 1);
  RiskHistogram risks{std::move(edges), zeros, zeros, zeros};
  for (const Outcome& row : outcomes) {
    const double probability = std::isnan(row.output) ? 0.5 : logistic(row.output);
    const std::size_t bin = risks.bin_of(probability);
    (row.label == positive_class ? risks.positives : risks.negatives)[bin] += row.weight;
    risks.means[bin] += row.weight * probability;
  }
  for (std::size_t i = 0; i < zeros.size(); ++i) {
    const double units = risks.positives[i] + risks.negatives[i];
    risks.means[i] =
        units > 0 ? risks.means[i] / units : std::midpoint(risks.edges[i], risks.edges[i + 1]);
  }
  return risks;
}

std::vector<double> count_predictions(std::span<const Outcome> outcomes, double least, double most,
                                      std::size_t size) {
  std::vector<double> counts(size * size);
  const auto cell = [&](double value) {
    const double place = (value - least) / (most - least) * static_cast<double>(size);
    return place > 0 ? static_cast<std::size_t>(std::min(place, static_cast<double>(size - 1))) : 0;
  };
  for (const Outcome& row : outcomes)
    counts[size * cell(row.target) + cell(row.output)] += row.weight;
  return counts;
}

PredictionGrid as_grid(const std::vector<double>& counts, double least, double most,
                       const ScoredTask& task) {
  const double mean = task.target_mean.value_or(0);
  PredictionGrid grid{mean + least * task.target_scale, mean + most * task.target_scale};
  const std::int64_t size = std::llround(std::sqrt(counts.size()));
  for (auto row = counts.begin(); row != counts.end(); row += size)
    grid.counts.emplace_back(row, row + size);
  return grid;
}

double entropy_of(const std::vector<double>& counts) {
  double total = 0;
  for (const double count : counts) total += std::max(count, 0.0);
  double entropy = 0;
  for (const double count : counts)
    entropy -= count > 0 ? count / total * std::log(count / total) : 0;
  return entropy;
}

}  // namespace noisefloor
