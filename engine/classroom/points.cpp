#include "engine/classroom/points.h"

#include <algorithm>
#include <functional>

#include "engine/compute/random/stream.h"

namespace noisefloor::classroom {
namespace {

constexpr int pattern_size = 800;
constexpr int minority_size = 12;
constexpr double pi = std::numbers::pi;

struct Place {
  double x;
  double y;
  double spread;
};

/// Makes `count` points of alternating classes, each with Gaussian jitter about a centre. `place`
/// gives the centre from the point's number, +1 or −1 for its class, and a uniform value.
std::vector<Point> scattered(int count, std::int64_t seed,
                             const std::function<Place(int, double, double)>& place) {
  const Key key = Key::from_seed(seed);
  std::vector<float> along(count);
  std::vector<float> jitter(2 * along.size());
  fill_uniform({&key, Purpose::playground}, along);
  fill_gaussian({&key, Purpose::playground, 1}, 0, jitter);
  std::vector<Point> points;
  for (int i = 0; i < count; ++i) {
    const Place at = place(i, i % 2 == 0 ? 1 : -1, along[i]);
    const auto near = [&](double centre, float normal) {
      return static_cast<float>(std::clamp(centre + at.spread * normal, -0.97, 0.97));
    };
    points.push_back({near(at.x, jitter[i]), near(at.y, jitter[count + i]), i % 2});
  }
  return points;
}

Place moon(int /*number*/, double side, double along) {
  return {side * (0.55 * std::cos(pi * along) - 0.275), side * (0.6 * std::sin(pi * along) - 0.14),
          0.05};
}

Place spiral(int /*number*/, double side, double along) {
  const double radius = side * (0.12 + 0.76 * std::sqrt(along));
  const double angle = 2.3 * pi * std::sqrt(along);
  return {radius * std::cos(angle), radius * std::sin(angle), 0.025};
}

bool is_in_minority(int number) { return number % 2 == 1 && number < 2 * minority_size; }

Place cluster(int number, double side, double /*along*/) {
  if (is_in_minority(number)) return {-0.62, 0.42, 0.045};
  return {-0.42 * side, -0.15, 0.15};
}

}  // namespace

std::vector<std::string> pattern_names() { return {"moons", "spirals", "minority", "drawn"}; }

std::vector<Point> pattern_points(const std::string& pattern, std::int64_t seed) {
  if (pattern == "drawn") return {};
  if (pattern != "minority")
    return scattered(pattern_size, seed, pattern == "moons" ? moon : spiral);
  std::vector<Point> points = scattered(pattern_size, seed, cluster);
  for (int i = 0; i < pattern_size; ++i) points[i].is_minority = is_in_minority(i);
  return points;
}

Point outlier_of(const std::string& pattern) {
  return pattern == "minority"  ? Point{0.7F, 0.6F, 0}
         : pattern == "spirals" ? Point{-0.85F, 0.85F, 0}
                                : Point{-0.6F, 0.8F, 1};
}

std::vector<Point> two_clouds(std::int64_t seed) {
  return scattered(slow_step_points, seed,
                   [](int, double side, double) { return Place{-0.36 * side, -0.2 * side, 0.27}; });
}

}  // namespace noisefloor::classroom
