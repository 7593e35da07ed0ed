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
/// The counts that the curves of the Results page and of the report are drawn from.
Json histograms_to_json(const Scores& scores);

/// The predicted class is the one whose probability times its weight is greatest. This gives the
/// weights that a card's threshold or class weights come to.
std::vector<double> decision_weights(const Json& card);

}  // namespace noisefloor
