#pragma once

#include "engine/store/workspace.h"

// A snapshot is an Explore run's checkpoint at some step, kept so that a branch can start from it.
namespace noisefloor {

/// The steps between two snapshots of a run of `plan`, or 0 if it gets none. A run that is bound
/// for export never does, since its certificate covers only its final weights.
std::int64_t snapshot_interval(const RunPlan& plan);

fs::path snapshot_file(const Workspace& workspace, const std::string& id, std::int64_t step);

/// The steps at which the run `id` has a snapshot, in order.
std::vector<std::int64_t> snapshot_steps(const Workspace& workspace, const std::string& id);

/// Deletes the snapshots of all but the newest runs.
void remove_old_snapshots(const Workspace& workspace);

/// Stores a new run that is the run `id` up to its last snapshot at or before `step`, and returns
/// its id. It is ready to be resumed.
std::string store_branch(const Workspace& workspace, const std::string& id, std::int64_t step);

}  // namespace noisefloor
