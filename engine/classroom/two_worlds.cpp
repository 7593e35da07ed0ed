#include "engine/classroom/two_worlds.h"

#include <algorithm>

#include <boost/math/distributions/binomial.hpp>

#include "engine/accounting/accountant.h"
#include "engine/accounting/normal.h"

namespace noisefloor::classroom {

double TwoWorlds::density_without(double place) {
  return std::exp(-place * place / 2) / std::sqrt(2 * std::numbers::pi);
}

double TwoWorlds::density_with(double place) const {
  double total = 0;
  for (const Part& part : with_person) total += part.chance * density_without(place - part.centre);
  return total;
}

double TwoWorlds::accused(double place) { return normal_tail(place); }

double TwoWorlds::found(double place) const {
  double total = 0;
  for (const Part& part : with_person) total += part.chance * normal_tail(place - part.centre);
  return total;
}

double TwoWorlds::allowed_by_epsilon(double accused) const {
  const double odds = std::exp(epsilon[0]);
  if (std::isinf(odds) || accused == 0) return 1;
  return std::min({1.0, delta + odds * accused, 1 - (1 - delta - accused) / odds});
}

TwoWorlds two_worlds(const Scene& scene) {
  const Phase run{scene["noise_multiplier"], scene["sample_rate"], scene["steps"]};
  const double spread = run.noise_multiplier * std::sqrt(static_cast<double>(run.steps));
  TwoWorlds worlds{.deviation = spread * scene["max_grad_norm"].get<double>(),
                   .threshold = scene["threshold"],
                   .delta = scene["delta"],
                   .profile = audit::profile_of({run})};
  const boost::math::binomial sampled(static_cast<double>(run.steps), run.sample_rate);
  for (std::int64_t count = 0; count <= run.steps; ++count) {
    const auto times = static_cast<double>(count);
    if (const double chance = pdf(sampled, times); chance > 1e-12)
      worlds.with_person.push_back({chance, times / spread});
  }
  for (const Accountant by : {Accountant::prv, Accountant::rdp, Accountant::gdp})
    worlds.epsilon.at(static_cast<std::size_t>(by)) = epsilon({run}, worlds.delta, by);
  worlds.least_epsilon = prv_epsilon_lower({run}, worlds.delta);
  return worlds;
}

}  // namespace noisefloor::classroom
