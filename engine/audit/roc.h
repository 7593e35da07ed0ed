#pragma once

#include <array>

#include "engine/accounting/prv.h"

namespace noisefloor::audit {

/// Points (false-positive rate, true-positive rate), in order.
using Roc = std::vector<std::array<double, 2>>;

/// An attack's score for each member and non-member. A higher score means more likely a member.
struct Scores {
  std::vector<double> members;
  std::vector<double> others;
};

/// The curve over all thresholds. Equal scores give a straight segment, as random guesses would.
Roc measured_roc(const Scores& scores);

/// The curve that no attack can beat, except by chance. An empty profile means no privacy.
Roc bounding_roc(const PrivacyProfile& profile);

/// The profile of `history`; empty if a step has no noise.
PrivacyProfile profile_of(const History& history);

double area_under(const Roc& roc);

/// The greatest difference between the true-positive and the false-positive rate.
double advantage(const Roc& roc);

}  // namespace noisefloor::audit
