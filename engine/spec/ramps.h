#pragma once

#include <memory>
#include <span>

#include "engine/base/json.h"

namespace noisefloor {

/// The features that the additive model makes of one encoded input. Feature i rises in a straight
/// line from 0 at knots[i] to 1 at knots[i + 1], and is flat on both sides. Its mean is then taken
/// off, and it is multiplied by `scale`. An input that is 0 or 1 has the knots 0 and 1.
struct Ramps {
  std::vector<double> knots{0, 1};
  std::vector<double> means{0.5};
  double scale = 1;

  /// The variance of the features' sum with these weights, if each ramp were a step.
  double variance(std::span<const double> weights) const;
};

/// One entry for each input of a table's model.
using TableRamps = std::shared_ptr<const std::vector<Ramps>>;

/// The root mean square length of a row's features. As it is the same for every table, so is the
/// length of a gradient, and one rule for C serves them all.
inline constexpr double ramps_length = 3;

/// The distribution of a number, as a weight on each point of a rising grid.
struct GridWeights {
  explicit GridWeights(std::vector<double> points);

  /// Divides a weight of 1 between the two points beside `value`, so that the mean of any ramp
  /// between points is exact. The weights move by at most 1 in L2.
  void add(double value);

  std::vector<double> grid;
  std::vector<double> weights;
};

inline constexpr int usual_ramps = 16;

/// Ramps between the quantiles of `values`. A value that many rows share gets one knot,
/// and so does not use up the others.
Ramps quantile_ramps(const GridWeights& values, int most_ramps = usual_ramps);

/// Ramps for a number of which only a mean of 0 and a deviation of 1 are known.
Ramps normal_ramps();
/// Ramps for a number that is taken to be spread evenly between two bounds.
Ramps even_ramps(double least, double most);

/// Multiplies all the scales so that a row's features have ramps_length.
TableRamps normalised(std::vector<Ramps> inputs);

Json ramps_to_json(const std::vector<Ramps>& inputs);
/// From the key "ramps" of an encoding, or null if there is none. Refuses a damaged entry.
TableRamps ramps_in(const Json& encoding);

}  // namespace noisefloor
