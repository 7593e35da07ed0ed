#include "engine/privacy/statistics/noisy_scale.h"

#include <algorithm>
#include <numeric>

#include "engine/base/text.h"

namespace noisefloor {
namespace {

// The histogram has a bin for each sign and power of two, in ascending order. Each bin includes the
// end that is farther from zero.
constexpr int zero_bin = 128;
constexpr int bin_count = 2 * zero_bin + 1;

int bin_of(double value) {
  if (value == 0) return zero_bin;
  // The exponent of the double just below, so that a power of two ends its bin.
  const int exponent =
      static_cast<int>((std::bit_cast<std::uint64_t>(std::abs(value)) - 1) >> 52) - 1022;
  const int distance = std::clamp(exponent, -63, 64) + 64;
  return value > 0 ? zero_bin + distance : zero_bin - distance;
}

double far_end(int bin) {
  return bin == zero_bin ? 0 : std::ldexp(bin > zero_bin ? 1 : -1, std::abs(bin - zero_bin) - 64);
}

struct Window {
  double least = 0;
  double most = 0;

  double centre() const { return std::midpoint(least, most); }
  double half_width() const { return (most - least) / 2; }
};

/// The bins that stand out from noise of this deviation, alone or with their neighbours.
std::vector<int> significant_bins(const std::vector<double>& counts, double noise) {
  std::vector<int> bins;
  for (const int run : {1, 2, 4}) {
    if (run == 4 && !bins.empty()) break;
    for (int first = 0; first + run <= bin_count; ++first) {
      const auto is_inside = [&](int bin) { return bin >= first && bin < first + run; };
      if (is_inside(zero_bin) || std::ranges::any_of(bins, is_inside)) continue;
      const double sum = std::accumulate(&counts[first], &counts[first] + run, 0.0);
      for (int i = 0; sum > 4 * std::sqrt(run) * noise && i < run; ++i) bins.push_back(first + i);
    }
  }
  if (bins.empty()) return bins;
  // Noise now and then lifts one of the many empty bins. Drop weak bins far from the fullest one.
  const int fullest = std::ranges::max(bins, {}, [&](int bin) { return counts[bin]; });
  std::erase_if(bins, [&](int bin) {
    const int octaves = std::abs(std::abs(bin - zero_bin) - std::abs(fullest - zero_bin));
    return octaves > 5 && counts[bin] < 5.5 * noise;
  });
  if (counts[zero_bin] > 3 * noise) bins.push_back(zero_bin);
  std::ranges::sort(bins);
  return bins;
}

/// The standard deviation if each bin's values were at its middle.
double rough_deviation(const std::vector<double>& counts, const std::vector<int>& bins) {
  double total = 0;
  double sum = 0;
  double squares = 0;
  for (const int bin : bins) {
    const double count = std::max(counts[bin], 0.0);
    total += count;
    sum += count * 0.75 * far_end(bin);
    squares += count * std::pow(0.75 * far_end(bin), 2);
  }
  return std::sqrt(std::max(squares / total - std::pow(sum / total, 2), 0.0));
}

/// Narrows the window to an eighth, if a noisy histogram finds most values in the middle of it.
std::optional<Window> zoomed(std::span<const double> values, const Window& window, double count,
                             Queries& queries, double share) {
  constexpr int parts = 32;
  const double width = 2 * window.half_width() / parts;
  std::vector<double> counts(parts);
  for (const double value : values) {
    if (value >= window.least && value <= window.most)
      ++counts[std::min(static_cast<int>((value - window.least) / width), parts - 1)];
  }
  counts = queries.sums(std::move(counts), 1, share);
  int best = 0;
  for (int i = 1; i + 1 < parts; ++i) {
    if (counts[i] + counts[i + 1] > counts[best] + counts[best + 1]) best = i;
  }
  if (counts[best] + counts[best + 1] < 0.75 * count) return {};
  return Window{window.least + (best - 1) * width, window.least + (best + 3) * width};
}

/// Estimates the mean, and then the mean absolute deviation, which needs far less of the budget
/// than a variance.
Scale moments(std::span<const double> values, const Window& window, double count, Queries& queries,
              double share) {
  const double width = window.half_width();
  double sum = 0;
  for (const double value : values) sum += std::clamp((value - window.centre()) / width, -1.0, 1.0);
  const double mean =
      window.centre() + width * std::clamp(queries.sums({sum}, 1, share / 2)[0] / count, -1.0, 1.0);
  sum = 0;
  for (const double value : values) sum += std::min(std::abs(value - mean) / width, 1.0) - 0.5;
  const double distance = queries.sums({sum}, 0.5, share / 2)[0] / count + 0.5;
  const double resolved = std::max(queries.noise(share / 2) / count, 1.0 / 64);
  // A Gaussian's standard deviation is 1.25 times its mean absolute deviation.
  return {mean, 1.25 * width * std::min(std::max(distance, resolved), 1.0)};
}

}  // namespace

std::optional<Scale> noisy_scale(std::span<const double> values, double count, Queries& queries,
                                 double share) {
  std::vector<double> counts(bin_count);
  for (const double value : values) ++counts[bin_of(value)];
  const double first_share = 0.45 * share;
  double left = share - first_share;
  counts = queries.sums(std::move(counts), 1, first_share);
  const std::vector<int> bins = significant_bins(counts, queries.noise(first_share));
  if (bins.empty()) return {};

  double covered = 0;
  double mirrored = 0;
  for (const int bin : bins) {
    covered += counts[bin];
    if (bin != zero_bin) mirrored += counts[2 * zero_bin - bin];
  }
  count = std::max({count, covered / 1.1, 1.0});
  const auto near_end = [](int bin) { return far_end(bin) / 2; };
  Window window{std::min(far_end(bins.front()), near_end(bins.front())),
                std::max(far_end(bins.back()), near_end(bins.back()))};
  const bool is_partial = covered < 0.6 * count;
  if (is_partial) {
    const double reach = 2 * std::max(-window.least, window.most);
    const bool has_both_signs = mirrored > 0.25 * covered;
    window = {window.least < 0 || has_both_signs ? -reach : 0,
              window.most > 0 || has_both_signs ? reach : 0};
  }

  // Years, timestamps and longitudes fill a sliver of one or two bins.
  const bool is_narrow = !is_partial && bins.back() - bins.front() <= 1;
  const double zoom_share = std::pow(12 * queries.noise(1) / count, 2);
  for (int round = 0; is_narrow && round < 6 && zoom_share <= 0.1 * share && left > 0.3 * share;
       ++round) {
    left -= zoom_share;
    const auto smaller = zoomed(values, window, count, queries, zoom_share);
    if (!smaller) break;
    window = *smaller;
  }

  Scale scale = moments(values, window, count, queries, left);
  // The mean absolute deviation understates a long tail, so the histogram gives a lower bound.
  if (!is_narrow) scale.deviation = std::max(scale.deviation, 0.9 * rough_deviation(counts, bins));
  scale.deviation = *parse_number(format_number(scale.deviation, 3));
  const int digits =
      4 + std::max(static_cast<int>(std::log10(std::abs(scale.mean) / scale.deviation + 1)), 0);
  scale.mean = *parse_number(format_number(scale.mean, std::min(digits, 15)));
  return scale;
}

}  // namespace noisefloor
