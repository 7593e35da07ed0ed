#pragma once

#include "engine/audit/roc.h"
#include "engine/classroom/scene.h"

namespace noisefloor::classroom {

/// What an attacker who knows every other record sees of one person: the noisy sums along that
/// person's gradient, added over the steps. Without the person it is noise alone; with them it has
/// C more for each step that sampled them. A `place` is in standard deviations of that noise.
struct TwoWorlds {
  struct Part {
    double chance = 0;
    double centre = 0;
  };

  std::vector<Part> with_person;
  double deviation = 0;  ///< σ·C·√steps
  double threshold = 0;
  double delta = 0;
  std::array<double, 3> epsilon{};  ///< By each Accountant.
  double least_epsilon = 0;         ///< No valid accountant can give less.
  PrivacyProfile profile;

  static double density_without(double place);
  double density_with(double place) const;
  /// The false-positive and the true-positive rate of an attack whose threshold is `place`.
  static double accused(double place);
  double found(double place) const;
  /// The highest true-positive rate that the single (ε, δ) allows at this false-positive rate. The
  /// profile, which has an ε for every δ, allows less.
  double allowed_by_epsilon(double accused) const;
};

TwoWorlds two_worlds(const Scene& scene);

}  // namespace noisefloor::classroom
