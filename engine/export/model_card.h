#pragma once

#include "engine/training/progress.h"

// What is said of a trained model. A card is for sharing: it holds no seed, no path and no
// fingerprint of the data.
namespace noisefloor {

inline constexpr int model_card_version = 1;
inline constexpr const char* weights_file = "model.safetensors";
inline constexpr const char* model_card_file = "model.json";
/// In a run's folder, whose weights are only those that trained: where the pretrained ones are. It
/// may hold a path, and is not exported.
inline constexpr const char* base_file = "base.json";

std::string_view status_name(RunResult::Status status);

/// The history from which the result's ε follows: for a Release run, the whole of its plan.
const History& certified_history(const RunResult& result);

/// The layers, the input's encoding, the classes and the guarantee.
Json model_card(const RunResult& result, const DataSummary& data);

/// What `train --json` prints.
Json result_to_json(const RunResult& result, const DataSummary& data);

}  // namespace noisefloor
