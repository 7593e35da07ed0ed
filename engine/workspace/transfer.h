#pragma once

#include "engine/workspace/workspace.h"

// An Explore run that has ended, on its way from one workspace to another.
namespace noisefloor {

/// Its rows and its files, the latter as binary values.
Json packed_run(const Workspace& workspace, const std::string& id);

/// Adds the run and counts it in the ledger of `data`, or replaces an earlier state of it. Returns
/// its id.
std::string unpack_run(const Workspace& workspace, const Json& packed, const DataSummary& data);

}  // namespace noisefloor
