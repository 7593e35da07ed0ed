#pragma once

#include <span>

#include "engine/accounting/step_loss.h"

namespace noisefloor {

/// Chernoff bounds on a sum of grid losses, in units of the grid's spacing. Each variable is first
/// spread onto a few hundred points with its mean kept, which can only raise E[exp(t·sum)].
class LossMoments {
 public:
  explicit LossMoments(std::span<const GridLoss> losses);

  struct TailBound {
    double index = 0;
    double tilt = 0;  ///< The t that gives the bound.
  };

  /// An index above which (direction +1) or below which (−1) the sum has at most `probability`.
  TailBound tail(double probability, int direction) const;

  /// The t ≥ 0 at which the tilted sum has its mean at `index`, and so is most accurate there.
  double tilt_towards(double index) const;

 private:
  struct Variable {
    std::vector<double> offset;  ///< From the variable's mean.
    std::vector<double> log_mass;
    double steps = 0;
  };

  /// log E[exp(t·(sum − mean))], from above.
  double log_mgf(double t) const;

  template <typename Cost>
  double best_tilt(const Cost& cost) const;

  std::vector<Variable> variables_;
  double mean_ = 0;
  double variance_ = 0;
  double least_ = 0;
  double greatest_ = 0;
};

}  // namespace noisefloor
