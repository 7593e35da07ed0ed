#pragma once

#include "engine/spec/model_summary.h"

// Edits to a layer list. A layer is named by its place, and each edit keeps every "tied_to" on the
// layer that it named before.
namespace noisefloor {

/// "3.body.1" is /3/body/1.
Json::json_pointer layer_pointer(std::string name);

/// The name of the place `offset` after `name` in the same list.
std::string layer_beside(const std::string& name, int offset);

/// Replaces `count` layers from `name` on with the list `inserted`.
Json spliced(Json layers, const std::string& name, int count, const Json& inserted);

/// Swaps the layer with the next one in its list.
Json swapped(Json layers, const std::string& name);

/// Replaces the faulty layer with the layers that the error suggests.
Json with_fix(const Json& layers, const LayerError& fault);

}  // namespace noisefloor
