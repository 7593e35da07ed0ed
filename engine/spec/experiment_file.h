#pragma once

#include "engine/spec/experiment.h"

namespace noisefloor {

/// The version of the experiment format that this build writes. A file without one is read as this
/// version.
inline constexpr int experiment_version = 2;

/// Paths in `json` are relative to `folder`, and come out absolute.
Experiment experiment_from_json(const Json& json, const fs::path& folder);

/// Paths are written relative to `folder` where they are near it, and absolute otherwise.
Json experiment_to_json(const Experiment& experiment, const fs::path& folder);

Experiment read_experiment(const fs::path& path);
/// What write_experiment writes.
std::string experiment_text(const fs::path& path, const Experiment& experiment);
void write_experiment(const fs::path& path, const Experiment& experiment);

/// Whether a file is meant as an experiment, and not as data.
bool is_experiment_file(const fs::path& path);

/// Refuses a .pt2 file that is given in place of an experiment, data or an export.
void check_is_not_a_model(const fs::path& path);

}  // namespace noisefloor
