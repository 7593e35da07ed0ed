#include "engine/data/table/exact_ramps.h"

namespace noisefloor {
namespace {

/// Ramps are fitted to at most this many rows, spread evenly through the table.
constexpr std::int64_t most_fitted_rows = 20'000;

Ramps ramps_of(const Tensor& column) {
  const Tensor sorted = std::get<0>(column.sort()).contiguous();
  const auto values = elements<const float>(sorted);
  // The outermost half percent is left out, so that an outlier does not stretch the last ramp.
  std::vector<double> points;
  for (std::size_t i = 1; i < 200; ++i) points.push_back(values[i * values.size() / 200]);
  if (points.front() == points.back()) points = {values.front(), values.back()};
  GridWeights weights(points);
  for (const float value : values) weights.add(value);
  return quantile_ramps(weights);
}

}  // namespace

void fit_exactly(const RowEncoder& encoder, const Records& rows, DataSummary& summary) {
  if (rows.size() == 0) return;
  if (!summary.is_regression()) {
    const Tensor counts = rows.y.bincount(rows.weights(), summary.outputs);
    const Tensor shares = counts / counts.sum();
    const auto values = elements<const double>(shares);
    summary.class_shares.assign(values.begin(), values.end());
  }
  if (encoder.gives_tokens()) return;

  const Tensor chosen = at::arange(0, rows.size(), (rows.size() - 1) / most_fitted_rows + 1);
  const Tensor x = rows.stored(chosen);
  const Tensor mean_row = at::zeros({encoder.width()}, at::kDouble);
  for (const Tensor& some : chosen.split(256))
    mean_row.add_(rows.rows(some).x.sum(0, false, at::kDouble));
  mean_row.div_(x.size(0));
  const auto means = elements<const double>(mean_row);
  std::vector<Ramps> inputs = encoder.assumed_ramps();
  for (const auto& [column, first, width] : encoder.spans()) {
    for (std::int64_t i = first; i < first + width; ++i) {
      const std::vector<double>& knots = inputs[i].knots;
      if (i == first && encoder.columns()[column].is_quantity()) {
        inputs[i] =
            ramps_of(x.select(1, rows.one_hot ? rows.one_hot.sources[i].item<std::int64_t>() : i));
      } else {
        inputs[i].means = {(means[i] - knots[0]) / (knots[1] - knots[0])};
      }
    }
  }
  summary.input.ramps = normalised(std::move(inputs));
}

}  // namespace noisefloor
