#pragma once

#include <cmath>

#include "engine/classroom/scene.h"

namespace noisefloor::classroom {

using Vector = std::array<double, 2>;

/// One step of a model with two weights, so that a gradient is an arrow in a plane: least squares
/// for w·x against ±1.
struct SlowStep {
  struct ExampleGradient {
    std::size_t point = 0;
    Vector gradient{};
    Vector clipped{};
  };

  std::vector<Point> points;
  std::vector<ExampleGradient> batch;
  Vector sum{};
  Vector noisy_sum{};
  Vector weights{};
  Vector next_weights{};
  double max_grad_norm = 0;
  double noise_multiplier = 0;
  std::int64_t expected = 0;
  std::vector<std::int64_t> batch_sizes;  ///< Of this step and the 199 after it.
};

/// Trains up to the scene's step with a Trainer's own sampler, clipping and noise, and returns that
/// step in detail.
SlowStep slow_step(const Scene& scene);

inline double length(const Vector& vector) { return std::hypot(vector[0], vector[1]); }

}  // namespace noisefloor::classroom
