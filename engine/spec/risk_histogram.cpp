#include "engine/spec/risk_histogram.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace noisefloor {
namespace {

double total_of(const std::vector<double>& counts) {
  return std::max(std::accumulate(counts.begin(), counts.end(), 0.0), 0.0);
}

double units_in(const RiskHistogram& risks, std::size_t bin) {
  return std::max(risks.negatives[bin] + risks.positives[bin], 0.0);
}

/// The shares of a bin's negatives and of its positives that lie at or above `threshold`. Each is
/// taken to follow a Beta(1, k) distribution across the bin, with the mean that calibration
/// implies.
std::array<double, 2> shares_above(const RiskHistogram& risks, std::size_t bin, double threshold) {
  const double low = risks.edges[bin];
  const double width = risks.edges[bin + 1] - low;
  if (threshold <= low) return {1, 1};
  if (threshold >= low + width) return {0, 0};
  const auto place = [&](double value) { return std::clamp((value - low) / width, 0.01, 0.99); };
  const double m = place(risks.means[bin]);
  const double mean = low + m * width;
  const double variance = m * m * (1 - m) / (1 + m) * width * width;
  const auto above = [&](double own_mean) {
    return std::pow(1 - (threshold - low) / width, 1 / place(own_mean) - 1);
  };
  return {above(mean - variance / (1 - mean)), above(mean + variance / mean)};
}

/// A correction about `centre`, as its shift there and its slope less 1, with their variances.
struct PlattFit {
  std::array<double, 2> change{};
  std::array<double, 2> variance{};
};

/// Gauss–Newton steps, with a Gaussian prior of these variances on each change.
PlattFit fit_platt(const RiskHistogram& risks, double centre, const std::array<double, 2>& prior) {
  PlattFit fit;
  for (int round = 0; round < 40; ++round) {
    auto& [shift, slope] = fit.change;
    std::array gradient{-shift / prior[0], -slope / prior[1]};
    std::array curvature{1 / prior[0], 1 / prior[1], 0.0};
    for (std::size_t i = 0; i < risks.means.size(); ++i) {
      const double offset = logit(std::clamp(risks.means[i], 1e-6, 1 - 1e-6)) - centre;
      const double p = logistic(centre + shift + (1 + slope) * offset);
      const double information = units_in(risks, i) * p * (1 - p);
      const double noise = risks.noise * risks.noise * (p * p + (1 - p) * (1 - p));
      if (!(information > 0)) continue;
      const double weight = information / (information + noise);
      const double residual = risks.positives[i] * (1 - p) - risks.negatives[i] * p;
      gradient = {gradient[0] + weight * residual, gradient[1] + weight * residual * offset};
      curvature = {curvature[0] + weight * information,
                   curvature[1] + weight * information * offset * offset,
                   curvature[2] + weight * information * offset};
    }
    const auto [a, b, c] = curvature;
    const double determinant = a * b - c * c;
    fit.variance = {b / determinant, a / determinant};
    shift += std::clamp((b * gradient[0] - c * gradient[1]) / determinant, -0.5, 0.5);
    slope += std::clamp((a * gradient[1] - c * gradient[0]) / determinant, -0.15, 0.15);
    slope = std::clamp(slope, -0.9, 2.0);
  }
  return fit;
}

}  // namespace

std::size_t RiskHistogram::bin_of(double probability) const {
  return std::upper_bound(edges.begin() + 1, edges.end() - 1, probability) - edges.begin() - 1;
}

Confusion confusion_at(const RiskHistogram& risks, double threshold) {
  Confusion counts{.positives = total_of(risks.positives), .negatives = total_of(risks.negatives)};
  // Noisy counts can be negative. The running maximum keeps a lower threshold from finding fewer.
  std::array<double, 2> sums{};
  for (std::size_t bin = risks.means.size(); bin-- > 0;) {
    if (risks.edges[bin + 1] <= threshold) break;
    const auto [negatives, positives] = shares_above(risks, bin, threshold);
    sums = {sums[0] + negatives * risks.negatives[bin], sums[1] + positives * risks.positives[bin]};
    counts.false_positives = std::clamp(sums[0], counts.false_positives, counts.negatives);
    counts.true_positives = std::clamp(sums[1], counts.true_positives, counts.positives);
  }
  return counts;
}

double mean_risk(const RiskHistogram& risks) {
  double sum = 0;
  double units = 0;
  for (std::size_t i = 0; i < risks.means.size(); ++i) {
    sum += units_in(risks, i) * risks.means[i];
    units += units_in(risks, i);
  }
  return sum / units;
}

const std::vector<double>& exact_risk_edges() {
  static const std::vector<double> edges = [] {
    std::vector<double> all;
    for (int i = 0; i <= 1000; i += i < 50 || i >= 950 ? 1 : 5) all.push_back(i / 1000.0);
    return all;
  }();
  return edges;
}

double Correction::of_probability(double probability) const {
  return logistic(slope * logit(probability) + shift);
}

Correction fit_correction(const RiskHistogram& risks) {
  double sum = 0;
  double information = 0;
  for (std::size_t i = 0; i < risks.means.size(); ++i) {
    const double p = std::clamp(risks.means[i], 1e-6, 1 - 1e-6);
    information += units_in(risks, i) * p * (1 - p);
    sum += units_in(risks, i) * p * (1 - p) * logit(p);
  }
  if (!(information > 0)) return {};
  const double centre = sum / information;
  // The prior is narrow, and widens to whatever a free fit shows beyond two standard errors.
  const PlattFit free = fit_platt(risks, centre, {4, 1});
  std::array prior{0.1 * 0.1, 0.2 * 0.2};
  for (std::size_t i = 0; i < 2; ++i)
    prior.at(i) = std::max(prior.at(i), std::pow(free.change.at(i), 2) - 4 * free.variance.at(i));
  const auto [shift, slope] = fit_platt(risks, centre, prior).change;
  return {1 + slope, shift - slope * centre};
}

RiskHistogram corrected(RiskHistogram risks, const Correction& correction) {
  for (auto* values : {&risks.edges, &risks.means}) {
    for (double& value : *values) value = correction.of_probability(value);
  }
  return risks;
}

double default_threshold(const RiskHistogram& risks) {
  // These expected counts have none of the chance, and little of the noise, of the real labels.
  RiskHistogram expected = risks;
  for (std::size_t i = 0; i < risks.means.size(); ++i) {
    expected.positives[i] = units_in(risks, i) * risks.means[i];
    expected.negatives[i] = units_in(risks, i) * (1 - risks.means[i]);
  }
  if (!(mean_risk(risks) < rare_outcome_share && confusion_at(expected, 0.5).recall() < 0.25))
    return 0.5;
  const auto& edges = exact_risk_edges();
  return *std::ranges::max_element(
      edges.begin() + 1, std::ranges::find(edges, 0.5), {}, [&](double threshold) {
        const Confusion counts = confusion_at(expected, threshold);
        return counts.true_positives / (counts.flagged() + counts.positives);
      });
}

}  // namespace noisefloor
