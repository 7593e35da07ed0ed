#pragma once

#include "engine/data/dataset.h"
#include "engine/data/table/row_encoder.h"

namespace noisefloor {

/// A data set from a table, and from a second one for testing if `spec` names it.
Dataset load_table_data(const DataSpec& spec, const Monitor& monitor,
                        const Tokenizer& tokenizer = {});

}  // namespace noisefloor
