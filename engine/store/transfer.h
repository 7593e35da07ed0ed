#pragma once

#include "engine/store/workspace.h"

// Copies an Explore run that has ended from one workspace to another.
namespace noisefloor {

/// The run's database rows, and its files as binary values.
Json packed_run(const Workspace& workspace, const std::string& id);

/// Adds the run and counts it in the ledger of `data`, or replaces an earlier state of it. Returns
/// its id.
std::string unpack_run(const Workspace& workspace, const Json& packed, const DataSummary& data);

}  // namespace noisefloor
