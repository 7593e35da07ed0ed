#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

namespace noisefloor {

inline constexpr double infinity = std::numeric_limits<double>::infinity();

/// Consecutive steps of the Poisson-sampled Gaussian mechanism at one σ and one q.
struct Phase {
  double noise_multiplier = 0;
  double sample_rate = 0;
  std::int64_t steps = 0;

  bool operator==(const Phase&) const = default;
};

/// Everything that an accountant needs to know of a run.
using History = std::vector<Phase>;

inline constexpr double max_noise_multiplier = 1e6;
inline constexpr std::int64_t max_history_steps = 1'000'000'000'000;
inline constexpr double min_delta = 1e-100;

/// Refuse values that no accountant is defined for.
void check_history(const History& history);
void check_delta(double delta);

/// Adds `phase` at the end, joining it to the last one if σ and q are the same.
void append(History& history, const Phase& phase);
History concatenated(History first, const History& second);
std::int64_t total_steps(const History& history);

/// Steps `begin` up to but not including `end`, counted from 0.
History slice(const History& history, std::int64_t begin, std::int64_t end);

/// Whether some step reads records and adds no noise, so that ε is infinite.
bool has_noiseless_step(const History& history);

/// The same mechanism in a form that does not depend on order or on how phases were split.
History canonical(const History& history);

enum class Rounding { pessimistic, optimistic };

/// Merges similar phases until at most `most` are left. Pessimistic rounding gives each group its
/// least σ and greatest q, so that the true steps are post-processings of the merged ones;
/// optimistic rounding does the opposite. Expects a canonical history.
History grouped(const History& history, std::size_t most, Rounding rounding);

/// Reads and writes "σ q steps;σ q steps". The text loses no digit.
History parse_history(std::string_view text);
std::string format_history(const History& history);

/// ⌈epochs · records / batch_size⌉, where an excess that is only rounding error adds no step.
std::int64_t steps_for_epochs(double epochs, double records, double batch_size);

}  // namespace noisefloor
