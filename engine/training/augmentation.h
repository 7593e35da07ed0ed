#pragma once

#include "engine/nn/layers/pass.h"
#include "engine/spec/experiment.h"

namespace noisefloor {

/// Flips and shifts each of `images` [rows, C, H, W] at random. An image's draws depend only on its
/// record and copy number. The edges are padded by reflection.
Tensor augmented(const Tensor& images, const TrainingSpec& training, const Draw& draw);

}  // namespace noisefloor
