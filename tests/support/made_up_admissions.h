#pragma once

#include <cmath>
#include <random>
#include <string>

#include <fmt/format.h>

namespace noisefloor::testing {

/// A hospital's table with a rare outcome, about 8%, whose true log-odds are known. They rise with
/// `prior`, are U-shaped in `sodium`, and are higher in ward B. The other columns have no effect.
inline std::string admissions(int rows, unsigned seed = 1) {
  std::mt19937 random(seed);
  const auto uniform = [&] { return static_cast<double>(random()) / 0x1p32; };
  std::string text = "admission id,prior,sodium,ward,admitted,shoe,bill,readmitted\n";
  for (int i = 0; i < rows; ++i) {
    const int prior = static_cast<int>(-1.2 * std::log1p(-uniform()));
    const double sodium = std::round(1300 + 200 * uniform()) / 10;
    const char ward = "ABCD"[random() % 4];
    const double log_odds =
        -4.6 + 0.7 * prior + 0.025 * std::pow(sodium - 140, 2) + (ward == 'B' ? 0.8 : 0);
    const bool is_readmitted = uniform() < 1 / (1 + std::exp(-log_odds));
    const double bill = 2000 + 40 * std::pow(sodium - 140, 2) + 900 * prior + 1000 * uniform();
    const auto month = 1 + random() % 12;
    const auto day = 1 + random() % 28;
    const std::string shoe = random() % 5 == 0 ? "" : std::to_string(36 + random() % 10);
    text += fmt::format("A{},{},{},{},2021-{:02}-{:02},{},{:.0f},{}\n", 100'000 + i, prior, sodium,
                        ward, month, day, shoe, bill, is_readmitted ? "yes" : "no");
  }
  return text;
}

/// The schema that leaves out the label of the other task.
inline constexpr const char* without_bill = R"([{"name": "bill", "kind": "ignore"}])";
inline constexpr const char* without_outcome = R"([{"name": "readmitted", "kind": "ignore"}])";

}  // namespace noisefloor::testing
