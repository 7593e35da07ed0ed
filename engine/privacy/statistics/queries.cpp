#include "engine/privacy/statistics/queries.h"

#include <stdexcept>

#include <boost/math/special_functions/erf.hpp>

#include "engine/compute/hardened_noise.h"

namespace noisefloor {
namespace {

/// Shares that add up to the whole can pass it by rounding, and by no more.
void spend(double& left, double share) {
  if (!(share > 0 && share <= left + 1e-9))
    throw std::logic_error("Queries: a question asks for more than is left of the budget");
  left -= share;
}

}  // namespace

std::vector<double> Queries::sums(std::vector<double> exact, double sensitivity, double share) {
  spend(left_, share);
  std::vector<double> normals(exact.size());
  fill_gaussian({&key_, purpose_, query_count_++}, 0, normals);
  const double deviation = sensitivity * noise(share);
  for (std::size_t i = 0; i < exact.size(); ++i)
    exact[i] = with_hardened_noise(exact[i], deviation, normals[i]);
  return exact;
}

Queries::Selection Queries::select(const Counts& exact, double share, double delta_share,
                                   int most_names) {
  spend(delta_left_, delta_share);
  const double chance = threshold_delta_ * delta_share / most_names;
  const double deviations = std::numbers::sqrt2 * boost::math::erfc_inv(2 * chance);
  Selection kept{.threshold = 1 + deviations * noise(share) + noise_grid(noise(share))};
  std::vector<double> counts;
  counts.reserve(exact.size());
  for (const auto& [name, count] : exact) counts.push_back(count);
  counts = Queries::sums(std::move(counts), 1, share);
  for (auto count = counts.begin(); const auto& entry : exact) {
    if (*count > kept.threshold) kept.counts.emplace_hint(kept.counts.end(), entry.first, *count);
    ++count;
  }
  return kept;
}

std::int64_t noisy_count(std::int64_t count, double epsilon, const Key& key, std::uint32_t number) {
  std::array<std::uint32_t, 4> words{};
  fill_words({&key, Purpose::count, number}, 0, words);
  // The difference of two geometric values is Laplace noise on the whole numbers, and is added
  // there, so that no rounding depends on the count.
  const auto geometric = [&](std::uint64_t high, std::uint64_t low) {
    const double uniform = (static_cast<double>(high << 32 | low) + 0.5) * 0x1p-64;
    return static_cast<std::int64_t>(-std::log(uniform) / epsilon);
  };
  return count + geometric(words[0], words[1]) - geometric(words[2], words[3]);
}

}  // namespace noisefloor
