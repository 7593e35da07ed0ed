#pragma once

#include "engine/zoo/presets/presets.h"

// The settings for tables, as rules of ε and the number of units. docs/performance.md says how they
// were fitted and checked.
namespace noisefloor {

/// For the `additive` preset, whose features have ramps_length.
Hyperparameters additive_tuning(const DataSummary& data, double epsilon);

/// For `linear` and `mlp`, which read a table's standardised columns as they are.
Hyperparameters standardised_table_tuning(const DataSummary& data, double epsilon);

}  // namespace noisefloor
