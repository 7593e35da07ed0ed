#include "engine/accounting/gdp.h"

#include <boost/math/tools/toms748_solve.hpp>

#include "engine/accounting/normal.h"

namespace noisefloor {
namespace {

/// log δ, kept finite so that a root finder can use it.
double log_delta(double mu, double epsilon) {
  const double first = log_normal_tail(epsilon / mu - mu / 2);
  const double second = epsilon + log_normal_tail(epsilon / mu + mu / 2);
  return std::fmax(first + std::log(-std::expm1(std::fmin(second - first, -1e-300))), -1e300);
}

template <typename Function>
double root_from_above(const Function& function, double low, double high) {
  std::uintmax_t iterations = 200;
  const boost::math::tools::eps_tolerance<double> tolerance(42);
  return boost::math::tools::toms748_solve(function, low, high, tolerance, iterations).second;
}

}  // namespace

double gaussian_delta(double mu, double epsilon) {
  if (std::isinf(mu)) return 1;
  return mu > 0 ? std::exp(log_delta(mu, epsilon)) : 0;
}

double gaussian_epsilon(double mu, double delta) {
  if (gaussian_delta(mu, 0) <= delta) return 0;
  // The loss is N(μ²/2, μ²), and δ is below its tail. At extreme μ the closed form cancels.
  const double tail_bound = mu * (mu / 2 + std::sqrt(-2 * std::log(delta)));
  const auto excess = [&](double epsilon) { return log_delta(mu, epsilon) - std::log(delta); };
  if (mu > 1e6 || mu < 1e-9 || !(excess(tail_bound) < 0)) return tail_bound;
  return root_from_above(excess, 0, tail_bound);
}

double gaussian_mu(double epsilon, double delta) {
  if (delta >= 1) return infinity;
  const auto excess = [&](double mu) { return log_delta(mu, epsilon) - std::log(delta); };
  double high = 1e-9;
  if (!(delta > 0) || excess(high) >= 0) return high;
  while (excess(high) < 0 && high < 1e100) high *= 16;
  return excess(high) < 0 ? infinity : root_from_above(excess, high / 16, high);
}

double central_limit_mu(const History& history) {
  double sum = 0;
  for (const auto& [sigma, rate, steps] : canonical(history)) {
    const double growth = std::expm1(1 / (sigma * sigma));
    if (std::isinf(growth)) return infinity;
    sum += static_cast<double>(steps) * rate * rate * growth;
  }
  return std::sqrt(sum);
}

double unsampled_mu(const History& history) {
  double sum = 0;
  for (const auto& [sigma, rate, steps] : canonical(history))
    sum += static_cast<double>(steps) / (sigma * sigma);
  return std::sqrt(sum);
}

}  // namespace noisefloor
