#pragma once

#include "engine/data/arrays/raw_array.h"
#include "engine/spec/data_spec.h"

// Fits arrays to the inputs of a user's own model. A record holds its inputs one after another.
namespace noisefloor {

struct ModelInput {
  std::string name;  ///< The argument of the model's forward.
  Shape shape;       ///< Of one record. A size that may vary is −1.
  at::ScalarType type = at::kFloat;

  /// The shape that the model sees for a record of this one; nothing if it does not fit. Axes of
  /// size 1 make no difference, and a model with one axis takes any record with as many values.
  std::optional<Shape> fitted(const Shape& record) const;
};

/// Reads records for a model with these `inputs`, which may be none, and for data.task. The labels
/// of next_token are the tokens themselves, with −1 for each that is not to be predicted.
RawSplits read_model_arrays(const fs::path& path, const DataSpec& spec,
                            const std::vector<ModelInput>& inputs, bool needs_labels,
                            const Monitor& monitor);

}  // namespace noisefloor
