#pragma once

#include <array>
#include <vector>

#include "engine/accounting/prv.h"

namespace noisefloor::audit {

/// Points (share of non-members accused, share of members found), in order.
using Roc = std::vector<std::array<double, 2>>;

/// What an attack made of each member and non-member. A higher score accuses more.
struct Scores {
  std::vector<double> members;
  std::vector<double> others;
};

/// The curve of all thresholds. It crosses a tie in a straight line, as a coin would.
Roc measured_roc(const Scores& scores);

/// The curve that no attack passes but by chance. An empty profile is that of no privacy.
Roc bounding_roc(const PrivacyProfile& profile);

/// The profile of `history`; empty if a step has no noise.
PrivacyProfile profile_of(const History& history);

double area_under(const Roc& roc);

/// The most by which the share of members found is above the share of non-members accused.
double advantage(const Roc& roc);

}  // namespace noisefloor::audit
