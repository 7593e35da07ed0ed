#pragma once

#include <cmath>
#include <memory>

#include "engine/classroom/scene.h"

namespace noisefloor {
class Trainer;
}

namespace noisefloor::classroom {

/// One model's view of the plane.
struct Regions {
  static constexpr int side = 72;

  /// side × side log odds of class 1, at the centres of cells, row by row from the top left.
  std::vector<float> log_odds;
  double accuracy = NAN;  ///< On the points that it trains on.
  double minority_accuracy = NAN;
  double majority_accuracy = NAN;
  double outlier_chance = NAN;  ///< That it gives to the outlier's class.
};

struct PlaygroundFrame {
  std::vector<Point> points;
  bool has_outlier = false;  ///< It is the last point.
  Regions plain;
  Regions guarded;
  std::int64_t steps = 0;
  double epsilon = 0;
  double delta = 0;
  double share_clipped = NAN;
};

/// A plain and a private Trainer on the same points, from the same weights and with the same
/// batches. It belongs to one thread.
class Playground {
 public:
  Playground();
  ~Playground();
  Playground(const Playground&) = delete;
  Playground& operator=(const Playground&) = delete;

  /// Goes on from the weights so far under `scene`'s settings, by `steps` or up to its last step.
  PlaygroundFrame advance(const Scene& scene, std::int64_t steps);

 private:
  void follow(const Scene& scene);
  double epsilon(bool is_last);

  std::optional<Scene> scene_;
  std::vector<Point> points_;
  std::unique_ptr<Trainer> plain_;
  std::unique_ptr<Trainer> guarded_;
  double share_clipped_ = NAN;
  /// A history that begins with the steps so far, and its ε.
  History bounded_;
  double bound_ = 0;
};

}  // namespace noisefloor::classroom
