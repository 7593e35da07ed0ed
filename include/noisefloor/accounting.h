#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

// The accountants, for DP-SGD with Poisson sampling. ε is for adding or removing one record. A
// wrong argument throws std::runtime_error. Noisefloor::accounting links no LibTorch.
namespace noisefloor {

/// So many steps in a row, at one σ and one sample rate.
struct Steps {
  double noise_multiplier = 0;
  double sample_rate = 0;
  std::int64_t count = 0;
};

/// An upper bound by "prv" or "rdp". "gdp" gives an estimate, which can be far too low.
double compute_epsilon(const std::vector<Steps>& history, double delta,
                       std::string_view accountant = "prv");

/// The least σ at which these steps cost no more than `target_epsilon`, to within 0.02%.
double calibrate_noise_multiplier(double target_epsilon, double sample_rate, std::int64_t steps,
                                  double delta, std::string_view accountant = "prv");

}  // namespace noisefloor
