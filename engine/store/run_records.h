#pragma once

#include "engine/spec/stored_run.h"

// A stored run as JSON, and what can be rebuilt from one.
namespace noisefloor {

/// The run's experiment as it was given, with a person's steering written into training.changes.
Experiment as_steered(const StoredRun& run);
/// The run's experiment with its pretrained model at the revision that the run had.
Experiment as_pinned(const StoredRun& run);
/// The result of a run that has ended.
RunResult result_of(const StoredRun& run);

/// A run is stored in two parts: what is fixed at its start, and what changes as it trains.
Json fixed_part(const StoredRun& run);
Json moving_part(const StoredRun& run);
/// The run's entry must have been read.
void read_parts(const Json& fixed, const Json& moving, StoredRun& run);

/// Prepared data, as the workspace and other workers get it.
Json data_to_json(const DataSummary& data);
DataSummary data_from_json(const Json& json);

/// The fields of an entry from `mode` on.
Json summary_to_json(const RunEntry& entry);
void read_summary(const Json& summary, RunEntry& entry);

Json metrics_to_json(const StepReport& report);
Json metrics_to_json(const Evaluation& evaluation);
Json metrics_to_json(const TrainerState& snapshot);
void read_metrics(const Json& json, StoredRun& run);

}  // namespace noisefloor
