#include "engine/spec/ramps.h"

#include <algorithm>
#include <numeric>

#include "engine/base/error.h"
#include "engine/base/text.h"

namespace noisefloor {
namespace {

double to_digits(double value, int digits) { return *parse_number(format_number(value, digits)); }

Ramps ramps_between(std::vector<double> knots, const GridWeights& values) {
  Ramps ramps{std::move(knots), {}};
  const double total = std::accumulate(values.weights.begin(), values.weights.end(), 0.0);
  for (std::size_t i = 1; i < ramps.knots.size(); ++i) {
    const double from = ramps.knots[i - 1];
    double sum = 0;
    for (std::size_t j = 0; j < values.grid.size(); ++j) {
      sum += values.weights[j] *
             std::clamp((values.grid[j] - from) / (ramps.knots[i] - from), 0.0, 1.0);
    }
    ramps.means.push_back(sum / total);
  }
  // However many ramps a number has, together they weigh about as much as a category.
  ramps.scale = std::min(2 / std::sqrt(static_cast<double>(ramps.means.size())), 1.0);
  return ramps;
}

}  // namespace

double Ramps::variance(std::span<const double> weights) const {
  double total = 0;
  double earlier = 0;
  for (std::size_t i = 0; i < means.size(); ++i) {
    const double own = weights[i] * (1 - means[i]);
    total += weights[i] * means[i] * (own + 2 * earlier);
    earlier += own;
  }
  return std::max(total, 0.0) * scale * scale;
}

GridWeights::GridWeights(std::vector<double> points) : grid(std::move(points)) {
  for (double& point : grid) point = to_digits(point, 5);
  grid.erase(std::ranges::unique(grid).begin(), grid.end());
  if (grid.size() == 1) grid.push_back(to_digits(grid[0] + 1 + std::abs(grid[0]), 5));
  weights.resize(grid.size());
}

void GridWeights::add(double value) {
  value = std::clamp(value, grid.front(), grid.back());
  // This runs for every cell. std::upper_bound would mispredict half of its branches.
  std::size_t above = 1;
  for (std::size_t left = grid.size() - 1; left > 1; left -= left / 2)
    above += left / 2 * static_cast<std::size_t>(grid[above + left / 2 - 1] <= value);
  const double share = (value - grid[above - 1]) / (grid[above] - grid[above - 1]);
  weights[above - 1] += 1 - share;
  weights[above] += share;
}

Ramps quantile_ramps(const GridWeights& values, int most_ramps) {
  const double total = std::accumulate(values.weights.begin(), values.weights.end(), 0.0);
  if (!(total > 0)) return normal_ramps();
  std::vector<double> points;
  std::vector<double> ranks;
  double below = 0;
  for (std::size_t i = 0; i < values.grid.size(); ++i) {
    if (values.weights[i] <= 0) continue;
    points.push_back(values.grid[i]);
    ranks.push_back(std::min(values.weights[i] / total, 1.0 / most_ramps));
    below += ranks.back();
    ranks.back() = below - ranks.back() / 2;
  }
  if (points.size() == 1) return ramps_between({values.grid.front(), values.grid.back()}, values);

  std::vector<double> knots{points.front()};
  for (int i = 1; i <= most_ramps; ++i) {
    const auto distance = [&](double rank) { return std::abs(rank - below * i / most_ramps); };
    const double knot = points[std::ranges::min_element(ranks, {}, distance) - ranks.begin()];
    if (knot > knots.back()) knots.push_back(knot);
  }
  return ramps_between(std::move(knots), values);
}

Ramps normal_ramps() {
  return {.knots = {-2.3, -0.67, 0, 0.67, 2.3}, .means = {0.909, 0.629, 0.371, 0.091}};
}

Ramps even_ramps(double least, double most) {
  constexpr int count = 8;
  std::vector<double> points;
  for (int i = 0; i <= count; ++i) points.push_back(std::lerp(least, most, 1.0 * i / count));
  GridWeights values(points);
  for (int i = 0; i < count; ++i) values.add(std::midpoint(points[i], points[i + 1]));
  return ramps_between(values.grid, values);
}

TableRamps normalised(std::vector<Ramps> inputs) {
  double squares = 0;
  for (Ramps& ramps : inputs) {
    for (double& mean : ramps.means) {
      mean = to_digits(std::clamp(mean, 0.0, 1.0), 4);
      squares += ramps.scale * ramps.scale * mean * (1 - mean);
    }
  }
  const double factor = ramps_length / std::sqrt(std::max(squares, 0.25));
  for (Ramps& ramps : inputs) ramps.scale = to_digits(ramps.scale * factor, 4);
  return std::make_shared<const std::vector<Ramps>>(std::move(inputs));
}

Json ramps_to_json(const std::vector<Ramps>& inputs) {
  Json list = Json::array();
  for (const Ramps& ramps : inputs)
    list.push_back({{"knots", ramps.knots}, {"means", ramps.means}, {"scale", ramps.scale}});
  return list;
}

TableRamps ramps_in(const Json& encoding) {
  if (!encoding.contains("ramps")) return nullptr;
  std::vector<Ramps> inputs;
  for (const Json& entry : encoding["ramps"]) {
    const Ramps& ramps =
        inputs.emplace_back(Ramps{entry.at("knots"), entry.at("means"), entry.at("scale")});
    if (ramps.means.empty() || ramps.knots.size() != ramps.means.size() + 1 ||
        std::ranges::adjacent_find(ramps.knots, std::greater_equal()) != ramps.knots.end())
      refuse("the ramps of input {} need rising knots, and a mean for each ramp", inputs.size());
  }
  return std::make_shared<const std::vector<Ramps>>(std::move(inputs));
}

}  // namespace noisefloor
