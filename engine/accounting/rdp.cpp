#include "engine/accounting/rdp.h"

#include <algorithm>

#include <boost/math/tools/minima.hpp>

#include "engine/accounting/normal.h"
#include "engine/base/error.h"

namespace noisefloor {
namespace {

constexpr double max_order = 1e7;

/// log((1 + u)^α − 1 − αu) for u = e^loss − 1. The terms that it takes away have mean 1, and
/// leaving them in would cancel every digit of a small divergence.
double log_excess(double loss, double order) {
  const double beta = order - 1;
  if (std::abs(loss) * order < 1e-2) {
    const double u = std::expm1(loss);
    double series = 1;
    for (int k = 8; k >= 2; --k) series = 1 + series * u * (order - k) / (k + 1);
    return 2 * std::log(std::abs(u)) + std::log(order * beta / 2 * series);
  }
  if (beta * loss > 50) return order * loss;
  return loss + std::log(std::expm1(beta * loss) + beta * std::expm1(-loss));
}

/// The order at which `cost` is least. Both costs have one minimum, because (α − 1)·D_α is convex.
template <typename Cost>
double best_order(const Cost& cost) {
  const auto at = [&](double x) { return std::min(cost(1 + std::exp(x)), 1e300); };
  const double lowest = std::log(1e-4);
  const double highest = std::log(max_order - 1);
  double x = 1;
  double value = at(x);
  for (const double stride : {1.0, -1.0}) {
    while (x + stride > lowest && x + stride < highest) {
      const double next = at(x + stride);
      if (next >= value) break;
      x += stride;
      value = next;
    }
  }
  std::uintmax_t iterations = 60;
  const auto [found, least] = boost::math::tools::brent_find_minima(
      at, std::max(x - 1, lowest), std::min(x + 1, highest), 22, iterations);
  return 1 + std::exp(least < value ? found : x);
}

History prepared(const History& history) {
  return grouped(canonical(history), rdp_max_phases, Rounding::pessimistic);
}

}  // namespace

double renyi_divergence(double noise_multiplier, double sample_rate, double order) {
  const double shift = 1 / noise_multiplier;
  const double unsampled = order * shift * shift / 2;
  if (sample_rate == 0) return 0;
  if (sample_rate == 1) return unsampled;

  // The integrand is analytic within πσ of the real axis, so that the trapezoid rule at this
  // spacing is right to rounding error. Its mass lies between the bumps at 0 and α/σ.
  const double spacing = std::clamp(noise_multiplier / 2, 0.05, 0.5);
  const double reach = 12;
  const double points = (std::max(order, 2.0) * shift + 2 * reach) / spacing;
  // Convexity in q bounds the rest, closely wherever α/σ is as large as this.
  if (points > 1e5 || noise_multiplier < 0.03) {
    return sampled_loss((order - 1) * unsampled, sample_rate) / (order - 1);
  }

  double peak = -infinity;
  double sum = 0;
  for (int i = 0; i <= static_cast<int>(points); ++i) {
    const double z = i * spacing - reach;
    const double loss = sampled_loss(shift * (z - shift / 2), sample_rate);
    const double term = log_excess(loss, order) - z * z / 2;
    if (term > peak) {
      sum = sum * std::exp(peak - term) + 1;
      peak = term;
    } else if (term > peak - 50) {
      sum += std::exp(term - peak);
    }
  }
  const double log_integral = peak + std::log(sum * spacing / std::sqrt(2 * std::numbers::pi));
  return log_add(0, log_integral) / (order - 1) * (1 + 1e-11);
}

double renyi_divergence(const History& history, double order) {
  double sum = 0;
  for (const auto& [sigma, rate, steps] : history)
    sum += static_cast<double>(steps) * renyi_divergence(sigma, rate, order);
  return sum;
}

double renyi_to_epsilon(double divergence, double order, double delta) {
  return divergence + std::log1p(-1 / order) - (std::log(delta) + std::log(order)) / (order - 1);
}

RdpResult rdp_epsilon(const History& history, double delta, std::span<const double> orders) {
  check_history(history);
  check_delta(delta);
  for (const double order : orders) {
    if (!(order > 1 && order <= max_order)) {
      refuse("a Rényi order must be above 1 and at most {:g}, but is {}", max_order, order);
    }
  }
  if (has_noiseless_step(history)) return {infinity, 0};
  const History phases = prepared(history);
  if (phases.empty()) return {};

  const auto epsilon_at = [&](double order) {
    return renyi_to_epsilon(renyi_divergence(phases, order), order, delta);
  };
  const double order =
      orders.empty() ? best_order(epsilon_at) : std::ranges::min(orders, {}, epsilon_at);
  return {std::max(epsilon_at(order), 0.0), order};
}

double rdp_delta(const History& history, double epsilon) {
  check_history(history);
  if (has_noiseless_step(history)) return 1;
  const History phases = prepared(history);
  if (phases.empty()) return 0;
  const auto log_delta_at = [&](double order) {
    return (order - 1) * (renyi_divergence(phases, order) - epsilon + std::log1p(-1 / order)) -
           std::log(order);
  };
  return std::clamp(std::exp(log_delta_at(best_order(log_delta_at))), min_delta, 1.0);
}

}  // namespace noisefloor
