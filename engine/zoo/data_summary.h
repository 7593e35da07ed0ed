#pragma once

#include "engine/spec/data_summary.h"
#include "engine/spec/experiment.h"

namespace noisefloor {

/// Reads the experiment's data as a run would, and keeps only the summary, which has no tensor.
DataSummary summarise_data(const Experiment& experiment, const Monitor& monitor = unmonitored);

}  // namespace noisefloor
