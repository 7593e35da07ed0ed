#include "engine/accounting/renyi_filter.h"

#include <algorithm>
#include <cmath>

#include "engine/accounting/overhead.h"
#include "engine/accounting/rdp.h"

namespace noisefloor {

double best_renyi_order(double epsilon, double delta) {
  const double sigma = gaussian_sigma(epsilon, delta, Accountant::rdp);
  return rdp_epsilon({{sigma, 1, 1}}, delta).order;
}

double RenyiFilter::Order::divergence(const History& history) {
  double sum = 0;
  for (const auto& [sigma, rate, steps] : history) {
    const auto [entry, is_new] = known.try_emplace({sigma, rate});
    if (is_new) entry->second = sigma > 0 ? renyi_divergence(sigma, rate, order) : INFINITY;
    sum += static_cast<double>(steps) * entry->second;
  }
  return sum;
}

RenyiFilter::RenyiFilter(const History& plan, const std::vector<double>& orders) {
  for (const double order : orders) {
    Order& added = orders_.emplace_back(order);
    added.limit = added.divergence(plan);
  }
}

bool RenyiFilter::allows(const History& history) {
  return std::ranges::all_of(orders_,
                             [&](Order& one) { return one.divergence(history) <= one.limit; });
}

}  // namespace noisefloor
