#pragma once

#include "engine/workspace/stored_run.h"

namespace noisefloor {

/// Writes a run that has ended into `out`, in place of an earlier export: the weights, the card,
/// the schema, a loader for PyTorch, the held-out metrics and the report. None of it is computed
/// from training records but through the noise. A pretrained model is merged, and has the hub's
/// files in place of the loader.
void export_run(const StoredRun& run, const fs::path& out, const Monitor& monitor = unmonitored);

/// Refuses a folder in which the export of a run of `experiment` would replace files that are not
/// an earlier export's.
void check_export_folder(const Experiment& experiment, const fs::path& out);

/// As HTML or PDF, by the path's ending.
void write_report(const StoredRun& run, const fs::path& path);

}  // namespace noisefloor
