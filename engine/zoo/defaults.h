#pragma once

#include "engine/spec/data_summary.h"
#include "engine/spec/run_plan.h"

// Fills in what an experiment leaves out, from its preset or its pretrained model. The defaults
// depend only on what is public about the data.
namespace noisefloor {

/// `experiment` with what it leaves out filled in from its preset and the data's size.
Experiment with_defaults(Experiment experiment, const DataSummary& data);

/// The same for an experiment that is saved. It omits a default that follows ε. For private data it
/// also omits the defaults that depend on the data's size, since each run must derive those from
/// its own noisy count.
Experiment with_size_independent_defaults(Experiment experiment, const DataSummary& data);

/// `experiment` with the settings that its preset brings, for a user who goes on to edit the
/// layers. They then count as typed, so on private data none of them may follow the records.
Experiment with_presets_settings(const Experiment& experiment, const DataSummary& data);

/// The experiment's own layers, its preset's, or its pretrained model's. An imported model is one
/// layer of the type "graph".
Json model_layers(const Experiment& experiment, const DataSummary& data);

/// Whether the model starts with ramps, if the data turns out to be a table.
bool may_use_ramps(const ModelSpec& model);

/// Whether these layers are ramps and one linear layer, whose weights are then each column's curve.
bool is_additive(const Json& layers);

/// The token that next_token never predicts: data.padding, the padding_idx of the model, or −1.
std::int64_t padding_token(const RunPlan& plan, const DataSummary& data);

/// The weight of each class in the loss, or none. Refuses settings that do not fit the classes.
std::vector<double> class_weights(const Experiment& experiment, const DataSummary& data);

}  // namespace noisefloor
