#pragma once

#include <algorithm>
#include <array>
#include <random>
#include <string>

#include <fmt/format.h>

namespace noisefloor::testing {

inline constexpr const char* patient_columns = "age,dose,town,outcome\n";

/// Rows under patient_columns. The outcome mostly follows the dose. With `rows_each`, each person
/// has that many rows, which start with their name.
inline std::string patient_rows(int people, unsigned seed = 1, int rows_each = 0) {
  std::mt19937 random(seed);
  std::string text;
  for (int person = 0; person < people; ++person) {
    for (int row = 0; row < std::max(rows_each, 1); ++row) {
      const auto age = 18 + random() % 70;
      const auto dose = random() % 100'000;
      const char* town = std::array{"Oslo", "Rome", "Lima"}.at(random() % 3);
      const bool is_ill = dose + random() % 20'000 > 60'000;
      if (rows_each > 0) text += fmt::format("Someone {},", person);
      text += fmt::format("{},{}.{:03},{},{}\n", age, dose / 1000, dose % 1000, town,
                          is_ill ? "Ill" : "Well");
    }
  }
  return text;
}

inline std::string patients(int people, unsigned seed = 1) {
  return patient_columns + patient_rows(people, seed);
}

}  // namespace noisefloor::testing
