#pragma once

#include "engine/base/safe_writing.h"
#include "engine/export/publication.h"

namespace noisefloor {

using ExportFiles = std::map<std::string, std::string>;

/// The content of an export's files, by name: the weights, the model card, the schema, a loader for
/// PyTorch, the scores and the report, and for a table a scorer and an ONNX file. A pretrained
/// model is merged with its adapters, and comes with Hugging Face's files in place of the loader.
ExportFiles export_files(const Publication& publication, const Monitor& monitor = unmonitored);

/// Writes `files` into `out`, in place of an earlier export. A failure leaves that export whole.
void write_export(const ExportFiles& files, const fs::path& out, const OutputRules& rules);

/// Refuses a folder that the export of a run of `experiment` could not be written into, before any
/// time or privacy is spent on the run.
void check_export_folder(const Experiment& experiment, const fs::path& out,
                         const OutputRules& rules);

/// The files and the folders that a run of `experiment` reads.
std::vector<fs::path> inputs_of(const Experiment& experiment);

/// The report as HTML or PDF, by the path's ending.
std::string report_file(const Publication& publication, const fs::path& path);

}  // namespace noisefloor
