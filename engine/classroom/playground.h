#pragma once

#include <cmath>
#include <memory>

#include "engine/classroom/scene.h"

namespace noisefloor {
class Trainer;
}

namespace noisefloor::classroom {

/// One model's decision regions and accuracy.
struct Regions {
  static constexpr int side = 72;

  /// side × side log odds of class 1, at the centres of cells, row by row from the top left.
  std::vector<float> log_odds;
  double accuracy = NAN;  ///< On the points that it trains on.
  double minority_accuracy = NAN;
  double majority_accuracy = NAN;
  double outlier_chance = NAN;  ///< The probability that it gives to the outlier's class.
};

struct PlaygroundFrame {
  std::vector<Point> points;
  bool has_outlier = false;  ///< The outlier is the last point.
  Regions plain;
  Regions with_privacy;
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

  /// Trains on with `scene`'s settings for `steps` more steps, or until the scene's last step.
  PlaygroundFrame advance(const Scene& scene, std::int64_t steps);

 private:
  void apply_scene(const Scene& scene);
  double epsilon(bool is_last);

  std::optional<Scene> scene_;
  std::vector<Point> points_;
  std::unique_ptr<Trainer> plain_;
  std::unique_ptr<Trainer> private_;
  double share_clipped_ = NAN;
  /// The steps so far and perhaps a few more, and the ε of that history.
  History accounted_;
  double accounted_epsilon_ = 0;
};

}  // namespace noisefloor::classroom
