#include "engine/accounting/loss_moments.h"

#include <algorithm>
#include <cmath>

#include <boost/math/tools/minima.hpp>

namespace noisefloor {
namespace {

/// Indices from 0 to `last`: every one near `centre`, and ever fewer away from it.
std::vector<std::int64_t> knots_around(std::int64_t centre, std::int64_t last) {
  std::vector<std::int64_t> knots{0, last};
  for (std::int64_t distance = 0; distance < last; distance += 1 + distance / 12) {
    if (centre - distance > 0) knots.push_back(centre - distance);
    if (distance > 0 && centre + distance < last) knots.push_back(centre + distance);
  }
  std::ranges::sort(knots);
  knots.erase(std::ranges::unique(knots).begin(), knots.end());
  return knots;
}

}  // namespace

LossMoments::LossMoments(std::span<const GridLoss> losses) {
  for (const GridLoss& loss : losses) {
    const auto& mass = loss.mass;
    const std::int64_t mode = loss.place(std::ranges::max_element(mass) - mass.begin());
    const auto knots = knots_around(mode, loss.place(mass.size() - 1));
    std::vector<double> spread(knots.size());
    spread.back() = mass.back();
    for (std::size_t k = 0, i = 0; k + 1 < knots.size(); ++k) {
      const auto width = static_cast<double>(knots[k + 1] - knots[k]);
      double total = 0;
      double moment = 0;
      for (; loss.place(i) < knots[k + 1]; ++i) {
        total += mass[i];
        moment += mass[i] * static_cast<double>(loss.place(i) - knots[k]);
      }
      spread[k] += total - moment / width;
      spread[k + 1] += moment / width;
    }

    double total = 0;
    double mean = 0;
    for (std::size_t k = 0; k < knots.size(); ++k) {
      total += spread[k];
      mean += spread[k] * static_cast<double>(knots[k]);
    }
    mean /= total;
    Variable& variable = variables_.emplace_back();
    variable.steps = static_cast<double>(loss.steps);
    for (std::size_t k = 0; k < knots.size(); ++k) {
      if (!(spread[k] > 0)) continue;
      const double offset = static_cast<double>(knots[k]) - mean;
      variable.offset.push_back(offset);
      variable.log_mass.push_back(std::log(spread[k] / total));
      variance_ += variable.steps * spread[k] / total * offset * offset;
    }
    const auto first = static_cast<double>(loss.first);
    mean_ += variable.steps * (first + mean);
    least_ += variable.steps * first;
    greatest_ += variable.steps * (first + static_cast<double>(knots.back()));
  }
}

double LossMoments::log_mgf(double t) const {
  double sum = 0;
  for (const auto& [offset, log_mass, steps] : variables_) {
    double peak = -infinity;
    for (std::size_t k = 0; k < offset.size(); ++k) {
      peak = std::max(peak, log_mass[k] + t * offset[k]);
    }
    double total = 0;
    for (std::size_t k = 0; k < offset.size(); ++k) {
      total += std::exp(log_mass[k] + t * offset[k] - peak);
    }
    sum += steps * (peak + std::log(total));
  }
  return sum;
}

template <typename Cost>
double LossMoments::best_tilt(const Cost& cost) const {
  const double natural = -std::log(variance_ + 1) / 2;
  std::uintmax_t iterations = 30;
  const auto at = [&](double x) { return cost(std::exp(x)); };
  return std::exp(
      boost::math::tools::brent_find_minima(at, natural - 14, natural + 5, 9, iterations).first);
}

LossMoments::TailBound LossMoments::tail(double probability, int direction) const {
  const auto distance = [&](double t) {
    return (log_mgf(direction * t) - std::log(probability)) / t;
  };
  const double tilt = best_tilt([&](double t) { return std::log(distance(t)); });
  return {std::clamp(mean_ + direction * distance(tilt), least_, greatest_), tilt};
}

double LossMoments::tilt_towards(double index) const {
  if (index <= mean_) return 0;
  return best_tilt([&](double t) { return std::asinh(log_mgf(t) - t * (index - mean_)); });
}

}  // namespace noisefloor
