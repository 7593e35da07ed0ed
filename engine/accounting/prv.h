#pragma once

#include "engine/accounting/history.h"

// The PRV accountant: the distribution of the privacy loss is composed numerically, for adding and
// for removing a record. Every result is a bound; the grid decides only how tight it is.
namespace noisefloor {

/// A preview is about ten times as quick and up to about 1% looser. Both are upper bounds.
enum class Effort { full, preview };

struct PrvResult {
  double epsilon = 0;
  std::string note;  ///< Says why, if a limit of size made the bound looser than usual.
};

/// An upper bound on ε, never above the Rényi bound. Infinite if a step has no noise.
PrvResult prv_epsilon(const History& history, double delta, Effort effort = Effort::full);

/// A lower bound on ε: no valid accountant can report less.
double prv_epsilon_lower(const History& history, double delta);

/// An upper bound on δ at `epsilon`, down to min_delta.
double prv_delta(const History& history, double epsilon, Effort effort = Effort::full);

/// Upper bounds on δ at ε = 0, spacing, 2·spacing, …, until δ is at most profile_floor.
struct PrivacyProfile {
  double spacing = 1;
  std::vector<double> delta;
};

inline constexpr double profile_floor = 1e-10;

PrivacyProfile privacy_profile(const History& history, Effort effort = Effort::full);

}  // namespace noisefloor
