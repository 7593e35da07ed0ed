#include <cstdio>

#include <noisefloor/accounting.h>

// The noise for ε = 3 over 1,000 steps, and what 200 more steps with less noise add to that.
int main() {
  const double sigma = noisefloor::calibrate_noise_multiplier(3, 0.01, 1000, 1e-5);
  const double planned = noisefloor::compute_epsilon({{sigma, 0.01, 1000}}, 1e-5);
  const double longer = noisefloor::compute_epsilon({{sigma, 0.01, 1000}, {0.7, 0.01, 200}}, 1e-5);
  std::printf("σ = %.4f costs ε = %.4f, and then %.4f\n", sigma, planned, longer);
  return planned > 2.99 && planned <= 3 && longer > planned ? 0 : 1;
}
