#include "engine/privacy/statistics/noisy_ranges.h"

#include <charconv>
#include <numeric>
#include <ranges>

#include "engine/base/text.h"

namespace noisefloor {
namespace {

constexpr int levels = 4;
constexpr double branches = 16;
constexpr double most_ranges = 20;
constexpr int greatest_exponent = 100;
constexpr int finest_power = -12;
constexpr int coarsest_power = 6;

/// The whole numbers from `least` up to `end`.
struct Span {
  double least;
  double end;
  double count = 0;
};

std::vector<Span> powers_of_two() {
  std::vector<Span> spans;
  for (int power = greatest_exponent; power > 0; --power)
    spans.push_back({1 - std::ldexp(1.0, power), 1 - std::ldexp(1.0, power - 1)});
  spans.push_back({0, 1});
  for (int power = 0; power < greatest_exponent; ++power)
    spans.push_back({std::ldexp(1.0, power), std::ldexp(1.0, power + 1)});
  return spans;
}

std::vector<Span> parts_of(const Span& whole) {
  std::vector<Span> parts;
  double least = whole.least;
  for (int i = 1; i <= branches; ++i) {
    const double end = std::ceil(std::lerp(whole.least, whole.end, i / branches));
    if (end > least) parts.push_back({std::exchange(least, end), end});
  }
  return parts;
}

/// The spans are in order and do not overlap, so one unit adds 1 to at most one of them.
void count_with_noise(std::vector<Span>& spans, const CountedValues& values, Queries& queries,
                      double share) {
  std::vector<double> counts(spans.size());
  for (const auto& [value, count] : values) {
    const auto span = std::ranges::upper_bound(spans, value, {}, &Span::end);
    if (span != spans.end() && span->least <= value) counts[span - spans.begin()] += count;
  }
  counts = queries.sums(std::move(counts), 1, share);
  for (std::size_t i = 0; i < spans.size(); ++i) spans[i].count = counts[i];
}

/// The spans that clearly hold values, and those beside them that seem to. No span across zero
/// counts as beside, so that noise alone makes no amount negative.
std::vector<Span> occupied(const std::vector<Span>& spans, double noise) {
  std::vector<bool> is_kept(spans.size());
  for (std::size_t i = 0; i < spans.size(); ++i) is_kept[i] = spans[i].count > 4.3 * noise;
  const auto spread = [&](std::size_t from, std::size_t to) {
    if (is_kept[from] && spans[to].count > 2 * noise &&
        (spans[to].least < 0) == (spans[from].least < 0))
      is_kept[to] = true;
  };
  for (std::size_t i = 1; i < spans.size(); ++i) spread(i - 1, i);
  for (std::size_t i = spans.size() - 1; i > 0; --i) spread(i, i - 1);
  std::vector<Span> kept;
  for (std::size_t i = 0; i < spans.size(); ++i) {
    if (is_kept[i]) kept.push_back(spans[i]);
  }
  return kept;
}

/// How many spans from the start of `spans` hold no more than noise would.
std::size_t empty_start(const auto& spans, double noise) {
  std::size_t count = 0;
  std::size_t empty = 0;
  double sum = 0;
  for (const Span& span : spans) {
    if (span.count > 3.3 * noise) break;
    sum += span.count;
    if (sum < 2 * noise * std::sqrt(static_cast<double>(++count))) empty = count;
  }
  return empty;
}

/// Shares the count of `whole` among its parts, without the empty ones at either end.
std::vector<Span> refined(const Span& whole, std::span<const Span> parts, double noise) {
  if (std::ranges::max(parts, {}, &Span::count).count <= 3.3 * noise) return {whole};
  parts = parts.subspan(empty_start(parts, noise));
  parts = parts.first(parts.size() - empty_start(std::views::reverse(parts), noise));
  std::vector<Span> kept(parts.begin(), parts.end());
  double sum = 0;
  for (Span& part : kept) sum += part.count = std::max(part.count, 0.1 * noise);
  for (Span& part : kept) part.count *= whole.count / sum;
  return kept;
}

double centre_of(const std::vector<Span>& spans, double least, double end) {
  double count = 0;
  double sum = 0;
  for (const Span& span : spans) {
    const double from = std::max(span.least, least);
    const double to = std::min(span.end, end);
    const double part = span.count * std::max(to - from, 0.0) / (span.end - span.least);
    count += part;
    sum += part * (std::midpoint(from, to) - least) / (end - least);
  }
  return count > 0 ? std::clamp(std::round(100 * sum / count), 2.0, 98.0) / 100 : 0.5;
}

Ranges even_ranges(const std::vector<Span>& spans, double noise) {
  double total = 0;
  for (const Span& span : spans) total += span.count;
  const auto count = static_cast<int>(std::clamp(total / (5 * noise), 1.0, most_ranges));
  Ranges ranges{{spans[0].least}};
  double below = 0;
  int next = 1;
  for (const Span& span : spans) {
    for (; next < count && total * next / count < below + span.count; ++next) {
      const double wanted = total * next / count;
      const double edge =
          std::round(std::lerp(span.least, span.end, (wanted - below) / span.count));
      if (edge > ranges.edges.back() && edge < spans.back().end) ranges.edges.push_back(edge);
    }
    below += span.count;
  }
  ranges.edges.push_back(spans.back().end);
  for (std::size_t i = 1; i < ranges.edges.size(); ++i)
    ranges.centres.push_back(centre_of(spans, ranges.edges[i - 1], ranges.edges[i]));
  return ranges;
}

/// The outer ranges take the values that lie beyond them.
void count_ranges(const CountedValues& values, Queries& queries, double share, Ranges& ranges) {
  const auto inner = std::span(ranges.edges).subspan(1, ranges.edges.size() - 2);
  std::vector<double> counts(inner.size() + 1);
  for (const auto& [value, count] : values)
    counts[std::ranges::upper_bound(inner, value) - inner.begin()] += count;
  ranges.counts = queries.sums(std::move(counts), 1, share);
  for (double& count : ranges.counts) count = std::max(count, queries.noise(share) / 2);
}

/// The place of the coarsest step that divides `number`, among 1e-12, 5e-12, 1e-11, and so on.
std::size_t step_place(double number) {
  std::array<char, 32> text{};
  const char* end =
      std::to_chars(text.begin(), text.end(), std::abs(number), std::chars_format::scientific).ptr;
  const std::string_view written(text.data(), end);
  const std::string_view digits = written.substr(0, written.find('e'));
  const int power = static_cast<int>(parse_number(written.substr(digits.size() + 1)).value_or(0)) -
                    std::max(static_cast<int>(digits.size()) - 2, 0);
  if (power < finest_power) return 0;
  return 2 * (std::min(power, coarsest_power) - finest_power) +
         (digits.back() == '5' && power <= coarsest_power ? 1 : 0);
}

}  // namespace

Ranges noisy_ranges(CountedValues values, std::optional<double> least, std::optional<double> most,
                    Queries& queries, double share) {
  const double low = least.value_or(-INFINITY);
  const double high = most.value_or(INFINITY);
  for (auto& [value, count] : values) value = std::min(std::max(value, low), high);
  // The last share is for counting the ranges, which also get those of the levels that are not
  // used.
  share /= levels + 1;
  const double noise = queries.noise(share);
  std::vector<Span> spans = least && most ? std::vector<Span>{{low, high + 1}} : powers_of_two();
  for (Span& span : spans) span = {std::max(span.least, low), std::min(span.end, high + 1)};
  std::erase_if(spans, [](const Span& span) { return span.least >= span.end; });
  if (spans.empty()) return {};
  count_with_noise(spans, values, queries, share);
  if (least && most) {
    spans[0].count = std::max(spans[0].count, noise);
  } else {
    spans = occupied(spans, noise);
  }

  const auto is_full = [&](const Span& span) {
    return span.count > 4 * noise && span.end - span.least > 1;
  };
  int level = 1;
  for (; level < levels && std::ranges::any_of(spans, is_full); ++level) {
    std::vector<Span> parts;
    for (const Span& span : spans) {
      if (is_full(span)) std::ranges::copy(parts_of(span), std::back_inserter(parts));
    }
    count_with_noise(parts, values, queries, share);
    std::vector<Span> finer;
    for (std::span<const Span> rest = parts; const Span& span : spans) {
      const std::size_t count = is_full(span) ? parts_of(span).size() : 0;
      std::ranges::copy(count > 0 ? refined(span, rest.first(count), noise) : std::vector{span},
                        std::back_inserter(finer));
      rest = rest.subspan(count);
    }
    spans = std::move(finer);
  }
  if (spans.empty()) return {};
  Ranges ranges = even_ranges(spans, noise);
  count_ranges(values, queries, share * (levels + 1 - level), ranges);
  return ranges;
}

std::optional<double> noisy_step(const CountedValues& numbers, double count, Queries& queries,
                                 double share) {
  std::vector<double> counts(2 * std::size_t{coarsest_power - finest_power + 1});
  for (const auto& [number, units] : numbers) {
    if (number != 0 && std::isfinite(number)) counts[step_place(number)] += units;
  }
  counts = queries.sums(std::move(counts), 1, share);
  const double enough = std::max(3.7 * queries.noise(share), 0.03 * count);
  const auto found = std::ranges::find_if(counts, [&](double noisy) { return noisy > enough; });
  if (found == counts.end()) return {};
  const auto place = found - counts.begin();
  return parse_number(std::to_string(place % 2 == 0 ? 1 : 5) + 'e' +
                      std::to_string(place / 2 + finest_power));
}

}  // namespace noisefloor
