#include "engine/accounting/calibration.h"
#include "noisefloor/accounting.h"

namespace noisefloor {

double compute_epsilon(const std::vector<Steps>& history, double delta,
                       std::string_view accountant) {
  History phases;
  for (const Steps& steps : history)
    phases.push_back({steps.noise_multiplier, steps.sample_rate, steps.count});
  return epsilon(phases, delta, parse_accountant(accountant));
}

double calibrate_noise_multiplier(double target_epsilon, double sample_rate, std::int64_t steps,
                                  double delta, std::string_view accountant) {
  return calibrate_noise({.sample_rate = sample_rate, .steps = steps},
                         {target_epsilon, delta, parse_accountant(accountant)});
}

}  // namespace noisefloor
