#pragma once

#include <algorithm>
#include <optional>

#include "engine/base/shape.h"
#include "engine/spec/ramps.h"

// What is known of a model before any tensor exists.
namespace noisefloor {

/// What one example looks like between two layers.
struct TensorSpec {
  Shape shape;
  bool is_tokens = false;       ///< Whole numbers that only an embedding can read.
  std::int64_t vocabulary = 0;  ///< One more than the greatest token that is known.
  bool needs_gradient = false;
  std::int64_t masked_length = 0;  ///< The length of axis 0 while Pass::mask applies to it, or 0.
  /// Whether it is in a pretrained model, whose list may hold the internal layers and arguments.
  bool is_pretrained = false;
  TableRamps ramps;  ///< For the encoded rows of a table, and null for anything else.
  /// For a synthesizer's input: the shares of each column's bins. Otherwise null.
  std::shared_ptr<const std::vector<std::vector<double>>> bins;
};

/// A synthesizer starts from at least this chance for each bin, so that it can still learn it.
inline constexpr double least_bin_share = 1e-4;

/// A line of a model's summary.
struct LayerSummary {
  std::string name;  ///< Its place, as in model.safetensors: "3", or "3.body.1".
  std::string type;
  Shape output;
  std::int64_t parameters = 0;
  /// The values that a pass holds for one example, up to and including this layer.
  std::int64_t values_so_far = 0;
  bool trains = false;
  /// "ghost", "explicit", "mixed" or "fallback"; empty if the layer does not train.
  std::string norm_method;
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

struct ModelSummary {
  std::vector<LayerSummary> layers;  ///< Nested ones too, up to and including the first fault.
  std::vector<std::string> groups;   ///< The layers that train, as per-layer clipping counts them.
  std::int64_t parameters = 0;
  std::int64_t trainable = 0;
  std::int64_t values_per_example = 0;  ///< Roughly what a training pass holds for one example.
  bool is_sequential = false;
  bool is_pretrained = false;
  bool is_imported = false;
  Shape output;
  std::optional<LayerError> fault;

  /// Whether its frozen weights come from a file of its own.
  bool has_own_weights() const { return is_pretrained || is_imported; }
};

/// The summary of the model's outermost layer number `index`.
inline const LayerSummary& outer_layer(const ModelSummary& model, std::size_t index) {
  return *std::ranges::find(model.layers, std::to_string(index), &LayerSummary::name);
}

}  // namespace noisefloor
