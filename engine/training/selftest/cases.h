#pragma once

#include "engine/data/records/dataset.h"
#include "engine/nn/graph/imported_model.h"

// Small models and made-up records, for the self-test and the per-example gradient tests.
namespace noisefloor::selftest {

/// A flatten and a linear head follow the layers.
struct LayerCase {
  const char* name;
  Shape input;
  const char* layers;  ///< Null for imported_model.
  std::int64_t vocabulary = 0;
};

/// Every layer that can train or pass a gradient on is in one of these.
std::vector<LayerCase> layer_cases();

/// `layers`, which are JSON objects with commas between them, and a head with three outputs.
Json with_head(const std::string& layers);

/// A model as torch.export gives one, for records of 5×8 floats. It has a node for each way in
/// which a graph is run: by a layer, by a product, with a parameter for each example, and through
/// vmap.
std::shared_ptr<const graph::ImportedModel> imported_model();

/// The layers of a BERT with LoRA, and texts of several lengths for it.
std::pair<Json, Dataset> small_encoder();

Tensor normal(const Shape& shape, std::uint32_t seed);

/// Records of random floats in three classes. With a `vocabulary` they are tokens, and end in 0s.
Dataset random_data(std::int64_t count, Shape shape, std::int64_t vocabulary = 0);

/// The greatest difference, as a share of the greatest expected value.
double distance(const Tensor& actual, const Tensor& expected);

}  // namespace noisefloor::selftest
