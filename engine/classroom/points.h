#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace noisefloor::classroom {

/// A record of the playground, in the square from −1 to 1.
struct Point {
  float x = 0;
  float y = 0;
  int label = 0;  ///< 0 or 1.
  bool is_minority = false;

  bool operator==(const Point&) const = default;
};

inline constexpr std::size_t max_drawn_points = 5000;
inline constexpr int slow_step_points = 80;

/// The last, "drawn", has no points of its own.
std::vector<std::string> pattern_names();
std::vector<Point> pattern_points(const std::string& pattern, std::int64_t seed);

/// A point that lies among, or beyond, those of the other class.
Point outlier_of(const std::string& pattern);

/// Two clouds that overlap, for the step in slow motion.
std::vector<Point> two_clouds(std::int64_t seed);

}  // namespace noisefloor::classroom
