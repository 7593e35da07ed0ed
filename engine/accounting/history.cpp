#include "engine/accounting/history.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <sstream>

#include "engine/base/error.h"
#include "engine/base/text.h"

namespace noisefloor {
namespace {

/// Merges the phases that share a cell of a grid over log σ and log q; gives up past `most` cells.
History merged_in_cells(const History& history, double width, std::size_t most, Rounding rounding) {
  // The grid starts at the first phase, so that scaling every σ alike keeps the same groups.
  const Phase& origin = history.front();
  std::map<std::pair<double, double>, Phase> cells;
  for (const Phase& phase : history) {
    const std::pair place(
        std::floor((std::log(phase.noise_multiplier) - std::log(origin.noise_multiplier)) / width),
        std::floor((std::log(phase.sample_rate) - std::log(origin.sample_rate)) / width));
    const auto [entry, is_new] = cells.try_emplace(place, phase);
    if (cells.size() > most) return {};
    if (is_new) continue;
    Phase& cell = entry->second;
    const auto [least_noise, most_noise] =
        std::minmax({cell.noise_multiplier, phase.noise_multiplier});
    const auto [least_rate, most_rate] = std::minmax({cell.sample_rate, phase.sample_rate});
    const std::int64_t steps = cell.steps + phase.steps;
    cell = rounding == Rounding::pessimistic ? Phase{least_noise, most_rate, steps}
                                             : Phase{most_noise, least_rate, steps};
  }
  History merged;
  for (const auto& [place, cell] : cells) merged.push_back(cell);
  return merged;
}

}  // namespace

void check_history(const History& history) {
  std::int64_t total = 0;
  for (const auto& [noise_multiplier, sample_rate, steps] : history) {
    if (!(noise_multiplier >= 0 && noise_multiplier <= max_noise_multiplier)) {
      refuse("the noise multiplier must be between 0 and {:g}, but is {}", max_noise_multiplier,
             noise_multiplier);
    }
    if (!(sample_rate >= 0 && sample_rate <= 1)) {
      refuse("the sample rate must be between 0 and 1, but is {}", sample_rate);
    }
    if (steps < 0 || steps > max_history_steps - total) {
      refuse("the number of steps must be between 0 and {} in all, but a phase has {}",
             format_count(max_history_steps), steps);
    }
    total += steps;
  }
}

void check_delta(double delta) {
  if (!(delta >= min_delta && delta < 1)) {
    refuse("δ must be at least {} and below 1, but is {}", min_delta, delta);
  }
}

void append(History& history, const Phase& phase) {
  if (phase.steps == 0) return;
  if (!history.empty() && history.back().noise_multiplier == phase.noise_multiplier &&
      history.back().sample_rate == phase.sample_rate) {
    history.back().steps += phase.steps;
  } else {
    history.push_back(phase);
  }
}

History concatenated(History first, const History& second) {
  for (const Phase& phase : second) append(first, phase);
  return first;
}

std::int64_t total_steps(const History& history) {
  std::int64_t total = 0;
  for (const Phase& phase : history) total += phase.steps;
  return total;
}

History slice(const History& history, std::int64_t begin, std::int64_t end) {
  History part;
  std::int64_t start = 0;
  for (const Phase& phase : history) {
    const std::int64_t inside = std::min(end, start + phase.steps) - std::max(begin, start);
    if (inside > 0) part.push_back({phase.noise_multiplier, phase.sample_rate, inside});
    start += phase.steps;
  }
  return part;
}

bool has_noiseless_step(const History& history) {
  return std::ranges::any_of(history, [](const Phase& phase) {
    return phase.noise_multiplier == 0 && phase.sample_rate > 0 && phase.steps > 0;
  });
}

History canonical(const History& history) {
  History sorted = history;
  std::erase_if(sorted, [](const Phase& phase) { return phase.sample_rate == 0; });
  std::ranges::sort(sorted, {}, [](const Phase& phase) {
    return std::pair(phase.noise_multiplier, phase.sample_rate);
  });
  return concatenated({}, sorted);
}

History grouped(const History& history, std::size_t most, Rounding rounding) {
  if (history.size() <= most) return history;
  // Bisection over the cells' width, for the narrowest that leaves few enough.
  double narrow = 1e-6;
  double wide = 1e4;
  History best = merged_in_cells(history, wide, most, rounding);
  while (wide > 1.1 * narrow) {
    const double width = std::sqrt(narrow * wide);
    History merged = merged_in_cells(history, width, most, rounding);
    (merged.empty() ? narrow : wide) = width;
    if (!merged.empty()) best = std::move(merged);
  }
  if (best.empty()) throw std::logic_error("grouped: a history needs room for two phases or more");
  return best;
}

History parse_history(std::string_view text) {
  History history;
  std::istringstream phases{std::string(text)};
  int number = 0;
  for (std::string phase; std::getline(phases, phase, ';');) {
    ++number;
    std::istringstream words(phase);
    std::vector<double> values;
    for (std::string word; words >> word;) {
      const auto value = parse_number(word);
      if (!value) refuse("phase {} of the history: {} is not a number", number, in_quotes(word));
      values.push_back(*value);
    }
    if (values.empty()) continue;
    if (values.size() != 3 || values[2] != std::floor(values[2]) || std::abs(values[2]) > 1e18) {
      refuse(
          "phase {} of the history is {}; expected a noise multiplier, a sample rate and a whole "
          "number of steps, as in \"1.1 0.01 500;0.9 0.01 200\"",
          number, in_quotes(trimmed(phase)));
    }
    history.push_back({values[0], values[1], static_cast<std::int64_t>(values[2])});
  }
  if (history.empty()) refuse("the history is empty; expected phases such as \"1.1 0.01 500\"");
  check_history(history);
  return history;
}

std::string format_history(const History& history) {
  std::vector<std::string> phases;
  for (const auto& [noise_multiplier, sample_rate, steps] : history) {
    phases.push_back(fmt::format("{} {} {}", noise_multiplier, sample_rate, steps));
  }
  return joined(phases, ";");
}

std::int64_t steps_for_epochs(double epochs, double records, double batch_size) {
  const double steps = std::ceil(epochs * records / batch_size * (1 - 1e-15));
  if (!(steps >= 0 && steps <= static_cast<double>(max_history_steps))) {
    refuse("{} epochs come to {:g} steps; expected between 0 and {}", epochs, steps,
           format_count(max_history_steps));
  }
  return static_cast<std::int64_t>(steps);
}

}  // namespace noisefloor
