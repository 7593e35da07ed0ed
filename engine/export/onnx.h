#pragma once

#include "engine/export/publication.h"

namespace noisefloor {

/// A table's model as an ONNX file, from the columns to the prediction; docs/results.md gives its
/// inputs and outputs. Nothing for other data, for a layer that is not a ramp, a linear layer or a
/// usual activation, or in a build without Protocol Buffers.
std::optional<std::string> onnx_model(const Publication& publication);

}  // namespace noisefloor
