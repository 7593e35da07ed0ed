#pragma once

#include "engine/export/publication.h"
#include "engine/store/workspace.h"

// model.json describes a trained model. It is meant to be shared, so it holds no seed, no path and
// no fingerprint of the data.
namespace noisefloor {

inline constexpr int model_card_version = 1;

/// The layers, the input's encoding, the classes, the guarantee and the scores.
Json model_card(const Publication& publication);

Json guarantee_to_json(const Publication& publication);
Json scores_to_json(const Prepared& data, const Scores& scores);

}  // namespace noisefloor
