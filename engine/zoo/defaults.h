#pragma once

#include "engine/spec/data_summary.h"
#include "engine/spec/experiment.h"

// Fills in what an experiment leaves out, from its preset or its pretrained model. The defaults
// depend only on what is public about the data.
namespace noisefloor {

/// `experiment` with what it leaves out filled in from its preset and the data's size.
Experiment with_defaults(Experiment experiment, const DataSummary& data);

/// The same for an experiment that is saved. For private data it omits the defaults that depend on
/// the data's size, since each run must derive those from its own noisy count.
Experiment with_size_independent_defaults(Experiment experiment, const DataSummary& data);

/// The experiment's own layers, its preset's, or its pretrained model's.
Json model_layers(const Experiment& experiment, const DataSummary& data);

}  // namespace noisefloor
