#pragma once

#include "engine/export/publication.h"

// What is said of a trained model. A card is for sharing: it holds no seed, no path and no
// fingerprint of the data.
namespace noisefloor {

inline constexpr int model_card_version = 1;
inline constexpr const char* weights_file = "model.safetensors";
inline constexpr const char* model_card_file = "model.json";
/// In a run's folder, whose weights are only those that trained: where the pretrained ones are. It
/// may hold a path, and is not exported.
inline constexpr const char* base_file = "base.json";

/// The layers, the input's encoding, the classes, the guarantee and the scores.
Json model_card(const Publication& publication);

Json guarantee_to_json(const Publication& publication);
Json scores_to_json(const Prepared& data, const Scores& scores);

}  // namespace noisefloor
