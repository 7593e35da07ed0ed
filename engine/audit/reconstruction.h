#pragma once

#include "engine/base/setting.h"
#include "engine/spec/progress.h"

namespace noisefloor {
struct RunData;
}

// Recovers a training picture from its gradient at the starting weights, by searching for a picture
// whose gradient points the same way (Geiping et al. 2020). The attacker knows the weights and the
// label, and the picture is alone in its batch.
namespace noisefloor::audit {

const Setting& record_setting();

/// What each of a Reconstruction's pictures is made from.
inline constexpr std::array picture_names{"record",      "gradient",   "clipped",
                                          "faint_noise", "some_noise", "full_noise"};

struct Picture {
  std::string title;
  std::vector<std::uint8_t> pixels;  ///< Height × width × channels; empty until its search begins.
  double correlation = NAN;          ///< Its correlation with the record.
};

struct Reconstruction {
  Shape shape;  ///< Channels, height and width.
  std::string label;
  double gradient_norm = 0;
  double max_grad_norm = 0;
  double noise_multiplier = 0;
  /// The record, and what is recovered from its gradient as it is, clipped, and with three amounts
  /// of noise up to the experiment's.
  std::vector<Picture> pictures;
};

/// Attacks training record number `record`, from 1. `watch` is given the pictures as they improve.
/// The result shows that record, outside any guarantee.
Reconstruction reconstruct(const Experiment& experiment, const RunData& data, std::int64_t record,
                           const Monitor& monitor = unmonitored,
                           const std::function<void(const Reconstruction&)>& watch = {});

/// The pictures side by side, as a PNG file.
std::string as_png(const Reconstruction& reconstruction);

}  // namespace noisefloor::audit
