#pragma once

#include "engine/data/table/row_encoder.h"

namespace noisefloor {

/// For a file that a model is applied to: "point" or "comma", if it has numbers such as 15,179 that
/// can be read two ways, and nearly all its numbers fit the model's scales with that decimal mark.
std::optional<std::string> decimal_by_scale(const RowEncoder& encoder, DataSpec file,
                                            const Monitor& monitor);

}  // namespace noisefloor
