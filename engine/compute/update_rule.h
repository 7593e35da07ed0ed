#pragma once

#include <cmath>
#include <cstdint>

#include "engine/compute/hardened_noise.h"

namespace noisefloor {

/// What one step does to each trainable value, once the clipped sum is known.
struct UpdateRule {
  enum class Method { sgd, sgd_momentum, adam, rmsprop, rmsprop_momentum };

  Method method = Method::sgd;
  float deviation = 0;  ///< The standard deviation of the noise on the sum.
  float scale = 1;      ///< 1 over the expected batch size.
  float rate = 0;
  float weight_decay = 0;
  float shrinkage = 1;  ///< AdamW's decay, which is no part of the gradient.
  float momentum = 0;
  float velocity_gain = 1;
  float square_decay = 0;
  float square_gain = 0;
  float square_correction = 1;
  float eps = 0;
  float average_gain = 0;

  float* values = nullptr;
  float* velocity = nullptr;
  float* squares = nullptr;
  float* average = nullptr;  ///< Null without averaging.

  NOISEFLOOR_PORTABLE float noisy(float sum, float normal) const {
    return sum + deviation * normal;
  }
  NOISEFLOOR_PORTABLE float noisy(float sum, double hardened_normal) const {
    return static_cast<float>(with_hardened_noise(sum, deviation, hardened_normal));
  }

  /// `by` equals `method`. It is an argument so that a loop can make it a compile-time constant.
  NOISEFLOOR_PORTABLE void update(Method by, std::int64_t i, float noisy_sum) const {
    float direction = noisy_sum * scale + weight_decay * values[i];
    float divisor = 1;
    if (by != Method::sgd && by != Method::sgd_momentum) {
      squares[i] = squares[i] * square_decay + direction * direction * square_gain;
      divisor = std::sqrt(squares[i] * square_correction) + eps;
    }
    if (by != Method::adam) direction /= divisor;
    if (by != Method::sgd && by != Method::rmsprop)
      direction = velocity[i] = velocity[i] * momentum + direction * velocity_gain;
    if (by == Method::adam) direction /= divisor;
    values[i] = values[i] * shrinkage - rate * direction;
  }

  NOISEFLOOR_PORTABLE void update_average(std::int64_t i) const {
    average[i] += (values[i] - average[i]) * average_gain;
  }
};

}  // namespace noisefloor
