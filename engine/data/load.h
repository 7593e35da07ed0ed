#pragma once

#include "engine/data/arrays/model_inputs.h"
#include "engine/data/records/dataset.h"
#include "engine/data/text/word_piece.h"

namespace noisefloor {

/// The input format that a pretrained or imported model needs. The defaults suit a model trained
/// from scratch.
struct InputFormat {
  Tokenizer tokenizer;
  std::int64_t picture_side = 64;  ///< For pictures that are large, or that differ in size.
  std::vector<ModelInput> inputs;  ///< Those of a user's own model.
};

/// Reads, splits and encodes the data, with exact statistics.
Dataset load_dataset(const DataSpec& spec, const Monitor& monitor = unmonitored,
                     const InputFormat& wanted = {});

}  // namespace noisefloor
