#pragma once

#include "engine/runs/loop/run_context.h"

// The messages between a program and the workers that it has started, one to a line.
namespace noisefloor::workers {

std::string to_line(const Json& message);
/// Empty for a line that something else has printed.
std::optional<Json> from_line(std::string_view line);

Json options_to_json(const RunOptions& options);
RunOptions options_from_json(const Json& json);

Json steering_to_json(const Steering& steering);
Steering steering_from_json(const Json& json);

/// Null for DataReady, since both sides read the data.
Json progress_to_json(const Progress& progress);
/// Plans and results are read from `workspace`, where the workers have kept them.
Progress progress_from_json(const Json& json, const fs::path& workspace);

}  // namespace noisefloor::workers
