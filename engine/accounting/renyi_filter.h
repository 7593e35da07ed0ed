#pragma once

#include <map>

#include "engine/accounting/history.h"

// Steps may be chosen by what earlier ones showed, so long as their Rényi divergences, at an order
// that was fixed beforehand, add up to no more than a limit that was fixed beforehand. The whole
// then has that divergence (Feldman and Zrnic 2021).
namespace noisefloor {

/// The Rényi order that gives the tightest bound for a Gaussian mechanism that costs (ε, δ).
double best_renyi_order(double epsilon, double delta);

/// Allows a history only if, at each of `orders`, its Rényi divergence is at most the plan's.
class RenyiFilter {
 public:
  RenyiFilter(const History& plan, const std::vector<double>& orders);

  bool allows(const History& history);

 private:
  struct Order {
    double order;
    double limit = 0;
    std::map<std::pair<double, double>, double> known;  ///< One step's divergence, by σ and q.

    double divergence(const History& history);
  };

  std::vector<Order> orders_;
};

}  // namespace noisefloor
