#include "engine/export/effects.h"

#include <numeric>

#include "engine/data/table/row_encoder.h"
#include "engine/nn/safetensors.h"
#include "engine/zoo/defaults.h"

namespace noisefloor {
namespace {

/// One column's inputs, and one output's weights for their ramps.
struct WeightedColumn {
  const Column& column;
  std::span<const Ramps> inputs;
  std::span<const double> weights;

  std::vector<double> curve() const {
    if (column.is_quantity()) {
      const Ramps& ramps = inputs[0];
      std::vector heights{-ramps.scale * std::inner_product(ramps.means.begin(), ramps.means.end(),
                                                            weights.begin(), 0.0)};
      for (std::size_t i = 0; i < ramps.means.size(); ++i)
        heights.push_back(heights.back() + ramps.scale * weights[i]);
      return heights;
    }
    std::vector<double> heights(column.categories->size());
    for (std::size_t i = 0; i < heights.size(); ++i)
      heights[i] = inputs[i].scale * weights[i] - mean();
    return heights;
  }

  double variance() const {
    double total = 0;
    if (column.kind == Column::Kind::category) {
      // A row has at most one of a category's inputs.
      for (std::size_t i = 0; i < inputs.size(); ++i)
        total += inputs[i].means[0] * std::pow(inputs[i].scale * weights[i], 2);
      return std::max(total - mean() * mean(), 0.0);
    }
    for (std::size_t first = 0; const Ramps& ramps : inputs) {
      total += ramps.variance(weights.subspan(first));
      first += ramps.means.size();
    }
    return total;
  }

  /// For a category.
  double mean() const {
    double sum = 0;
    for (std::size_t i = 0; i < inputs.size(); ++i)
      sum += inputs[i].means[0] * inputs[i].scale * weights[i];
    return sum;
  }
};

/// A row of weights for each curve.
Tensor effect_weights(const Publication& publication, const Column& label) {
  const Prepared& data = *publication.data;
  const Tensor weights = read_safetensors(publication.weights).at("1.weight").to(at::kDouble);
  if (data.classes.empty()) return weights * label.scale.value_or(1);
  if (data.classes.size() == 2)
    return (weights[data.positive_class] - weights[1 - data.positive_class]).unsqueeze(0);
  // Adding the same to every class changes no probability.
  const Tensor own = weights.slice(0, 0, std::ssize(data.classes));
  return own - own.mean(0);
}

double in_own_units(const Column& column, double standardised) {
  const double value = *column.mean + standardised * *column.scale;
  return column.is_logarithmic ? std::copysign(std::expm1(std::abs(value)), value) : value;
}

}  // namespace

std::vector<ColumnEffect> column_effects(const Publication& publication) {
  const TableRamps ramps = ramps_in(publication.data->encoding);
  if (!ramps || !is_additive(publication.layers)) return {};
  const RowEncoder encoder(publication.data->encoding, DataSpec());
  const Tensor weights =
      effect_weights(publication, encoder.columns()[encoder.label()]).contiguous();
  std::vector<ColumnEffect> effects;
  std::size_t feature = 0;
  for (const auto& [place, first, width] : encoder.spans()) {
    const Column& column = encoder.columns()[place];
    const auto inputs = std::span(*ramps).subspan(first, width);
    ColumnEffect& effect = effects.emplace_back(
        ColumnEffect{.name = column.name, .is_date = column.kind == Column::Kind::date});
    if (column.is_quantity()) {
      for (const double knot : inputs[0].knots) effect.values.push_back(in_own_units(column, knot));
    } else if (column.kind == Column::Kind::category) {
      effect.categories = column.spellings;
    }
    double variance = 0;
    for (std::int64_t row = 0; row < weights.size(0); ++row) {
      const WeightedColumn part{
          column, inputs, elements<const double>(weights).subspan(row * weights.size(1) + feature)};
      variance += part.variance() / static_cast<double>(weights.size(0));
      if (column.kind != Column::Kind::text) effect.curves.push_back(part.curve());
    }
    effect.importance = std::sqrt(variance);
    for (const Ramps& input : inputs) feature += input.means.size();
  }
  std::ranges::stable_sort(effects, std::greater(), &ColumnEffect::importance);
  return effects;
}

std::string effect_unit(const Prepared& data) {
  if (data.classes.empty()) return "the label's units";
  return data.classes.size() == 2 ? "log-odds of " + in_quotes(data.classes[data.positive_class])
                                  : "log-odds";
}

}  // namespace noisefloor
