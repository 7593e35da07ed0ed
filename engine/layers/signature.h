#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/base/json.h"
#include "engine/base/shape.h"

// What is known of a model before any tensor exists.
namespace noisefloor {

/// One example on its way between two layers.
struct Signal {
  Shape shape;
  bool is_tokens = false;       ///< Whole numbers that only an embedding can read.
  std::int64_t vocabulary = 0;  ///< One more than the greatest token that is known.
  bool needs_gradient = false;
  std::int64_t masked_length = 0;  ///< The length of axis 0 while Pass::mask applies to it, or 0.
  /// Whether it is in a pretrained model, whose list may hold the internal layers and arguments.
  bool is_pretrained = false;
};

/// A line of a model's summary.
struct LayerSummary {
  std::string name;  ///< Its place, as in model.safetensors: "3", or "3.body.1".
  std::string type;
  Shape output;
  std::int64_t parameters = 0;
  std::int64_t values_so_far =
      0;  ///< What a pass holds for one example, up to and with this layer.
  bool trains = false;
  std::string
      norm_method;  ///< "ghost", "explicit", "mixed" or "fallback"; empty if it does not train.
  /// Multiply-adds with its weights for one example: forward, and in the rest of a private step.
  std::int64_t forward_products = 0;
  std::int64_t backward_products = 0;
};

/// A fault in one layer of a list.
class LayerError : public InputError {
 public:
  LayerError(std::string layer, const std::string& type, std::string cause, Json repair = {})
      : InputError(
            fmt::format("layer {}{}: {}", layer, type.empty() ? "" : " (" + type + ")", cause),
            "model.layers"),
        name(std::move(layer)),
        reason(std::move(cause)),
        fix(std::move(repair)) {}

  std::string name;
  std::string reason;
  Json fix;  ///< A list of layers to put in its place, or null.
};

}  // namespace noisefloor
