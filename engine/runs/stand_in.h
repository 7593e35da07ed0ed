#pragma once

#include "engine/store/workspace.h"

// Tuning on a stand-in. A Release run spends a share of the budget on a synthetic table, Explore
// runs read that table, and the run for the export reads the real data with the rest. The two ε and
// the two δ add up, which holds however the last run's settings were chosen.
namespace noisefloor {

inline constexpr double default_stand_in_share = 0.2;

/// The Release run that makes a stand-in for `experiment` with `share` of its ε.
Experiment stand_in_experiment(const Experiment& experiment, double share);

/// A finished run of `wanted` on the same records, so that it need not be paid for again.
std::optional<StoredRun> earlier_stand_in(const Workspace& workspace, const Experiment& wanted,
                                          const Monitor& monitor = unmonitored);

/// Writes the table of a finished stand-in `run` into its folder. Returns `experiment` with that
/// table for its Explore runs, and with the rest of its budget.
Experiment with_stand_in(Experiment experiment, const StoredRun& run,
                         const Monitor& monitor = unmonitored);

/// Undoes with_stand_in. The stand-in's run stays in the ledger.
Experiment without_stand_in(Experiment experiment, const Workspace& workspace);

}  // namespace noisefloor
