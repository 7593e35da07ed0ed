#include "engine/privacy/statistics/noisy_ramps.h"

#include <algorithm>
#include <numeric>

namespace noisefloor {
namespace {

/// `cells` + 1 points that are dense near 0, and reach out to a quarter as many deviations.
std::vector<double> widening_grid(int cells) {
  std::vector<double> points;
  const double reach = std::asinh(1.5 * std::max(cells / 4.0, 3.0));
  for (int i = 0; i <= cells; ++i) points.push_back(std::sinh(reach * (2.0 * i / cells - 1)) / 1.5);
  return points;
}

/// Weights that do not stand out from the noise become 0.
GridWeights noisy_weights(std::vector<double> points, std::span<const double> values,
                          Queries& queries, double share) {
  GridWeights result(std::move(points));
  for (const double value : values) result.add(value);
  result.weights = queries.sums(std::move(result.weights), 1, share);
  for (double& weight : result.weights) weight = weight > 2.2 * queries.noise(share) ? weight : 0;
  return result;
}

/// The points of `coarse` that have weight or lie beside one that has, and about `cells` more where
/// the weight is.
std::vector<double> refined_grid(const GridWeights& coarse, int cells) {
  const double total = std::accumulate(coarse.weights.begin(), coarse.weights.end(), 0.0);
  if (total == 0) return coarse.grid;
  std::vector<double> points;
  for (std::size_t i = 1; i < coarse.grid.size(); ++i) {
    const double weight = std::midpoint(coarse.weights[i - 1], coarse.weights[i]);
    const int parts = static_cast<int>(std::ceil(cells * weight / total));
    for (int part = 0; parts > 0 && part <= parts; ++part)
      points.push_back(std::lerp(coarse.grid[i - 1], coarse.grid[i], 1.0 * part / parts));
  }
  return points;
}

}  // namespace

Ramps noisy_ramps(std::span<const double> values, double count, Queries& queries, double share) {
  const double signal = count / queries.noise(share);
  // Only a large table at a large budget can learn a finer curve.
  const int ramps = std::max(static_cast<int>(std::min(signal / 40, 48.0)), usual_ramps);
  const int cells = 2 * static_cast<int>(std::clamp(signal / 8, 4.0, 32.0));
  const bool zooms = signal > 120;
  GridWeights weights =
      noisy_weights(widening_grid(cells), values, queries, share * (zooms ? 0.3 : 1));
  // A code such as -999 for "unknown" leaves all the real values within one or two cells.
  if (zooms)
    weights = noisy_weights(refined_grid(weights, cells * ramps / (2 * usual_ramps)), values,
                            queries, 0.7 * share);
  return quantile_ramps(weights, ramps);
}

}  // namespace noisefloor
