#include "engine/accounting/search.h"

#include <algorithm>
#include <cmath>

namespace noisefloor {

std::optional<double> search_within(const Search& search,
                                    const std::function<double(double)>& cost) {
  const double direction = search.costliest > search.cheapest ? 1 : -1;
  const auto [lowest, highest] = std::minmax(search.cheapest, search.costliest);
  const double aim = std::log(search.limit * (1 - search.tolerance / 2));

  std::optional<double> within;
  std::optional<double> beyond;
  double setting =
      std::clamp(search.whole ? std::round(search.guess) : search.guess, lowest, highest);
  double last_setting = 0;
  double last_miss = std::nan("");
  for (int round = 0; round < 100; ++round) {
    const double value = cost(setting);
    (value <= search.limit ? within : beyond) = setting;
    if (value <= search.limit && value >= search.limit * (1 - search.tolerance)) break;
    if (within == search.costliest || beyond == search.cheapest) break;

    const double miss = std::log(value) - aim;
    double slope = (miss - last_miss) / std::log(setting / last_setting) * direction;
    if (!(slope > 0 && std::isfinite(slope))) slope = round == 0 ? search.slope : 0.05;
    const bool is_slow = round > 2 && !(std::abs(miss) < std::abs(last_miss) / 2);
    last_setting = setting;
    last_miss = miss;
    setting *= std::exp(direction * std::clamp(-miss / slope, -2.5, 2.5));

    double low = lowest;
    double high = highest;
    if (within && beyond) {
      std::tie(low, high) = std::minmax(*within, *beyond);
      if (search.whole ? high - low <= 1 : high / low < 1 + 1e-7) break;
      if (is_slow || !(setting > low && setting < high)) setting = std::sqrt(low * high);
    }
    if (search.whole) {
      // Exclude the settings that have already been tried.
      low += within == low || beyond == low ? 1 : 0;
      high -= within == high || beyond == high ? 1 : 0;
      setting = std::round(setting);
      if (setting == last_setting) setting += value <= search.limit ? direction : -direction;
    }
    setting = std::clamp(setting, low, high);
  }
  return within;
}

}  // namespace noisefloor
