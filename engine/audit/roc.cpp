#include "engine/audit/roc.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "engine/accounting/risk.h"

namespace noisefloor::audit {

Roc measured_roc(const Scores& scores) {
  std::map<double, std::array<double, 2>, std::greater<>> counts;
  for (const double score : scores.others) ++counts[score][0];
  for (const double score : scores.members) ++counts[score][1];
  Roc roc{{0, 0}};
  std::array<double, 2> above{};
  for (const auto& [score, count] : counts) {
    above = {above[0] + count[0], above[1] + count[1]};
    roc.push_back({above[0] / static_cast<double>(scores.others.size()),
                   above[1] / static_cast<double>(scores.members.size())});
  }
  return roc;
}

Roc bounding_roc(const PrivacyProfile& profile) {
  constexpr int points = 128;
  Roc roc;
  for (int i = 0; i <= points; ++i) {
    const double false_positives = std::pow(static_cast<double>(i) / points, 3);
    roc.push_back({false_positives, true_positive_rate(profile, false_positives)});
  }
  return roc;
}

PrivacyProfile profile_of(const History& history) {
  return has_noiseless_step(history) ? PrivacyProfile() : privacy_profile(history, Effort::preview);
}

double area_under(const Roc& roc) {
  double area = 0;
  for (std::size_t i = 1; i < roc.size(); ++i)
    area += (roc[i][0] - roc[i - 1][0]) * (roc[i][1] + roc[i - 1][1]) / 2;
  return area;
}

double advantage(const Roc& roc) {
  double most = 0;
  for (const auto& [false_positives, true_positives] : roc)
    most = std::max(most, true_positives - false_positives);
  return most;
}

}  // namespace noisefloor::audit
