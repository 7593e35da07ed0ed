#include "engine/nn/layers/layer_type.h"

#include <algorithm>

#include "engine/base/error.h"

namespace noisefloor {

// Each of these is defined beside the layers that it lists.
using Family = std::vector<LayerType>;
Family linear_layers();
Family convolution_layers();
Family pooling_layers();
Family activation_layers();
Family reshaping_layers();
Family dropout_layers();
Family normalization_layers();
Family embedding_layers();
Family recurrent_layers();
Family attention_layers();
Family residual_layers();
Family reduction_layers();
Family scattering_layers();
Family ramp_layers();
Family pretrained_layers();

namespace {

void add(std::vector<LayerType>& types, LayerType type) {
  if (std::ranges::count(types, type.name, &LayerType::name) > 0) {
    refuse("a layer named \"{}\" is registered already", type.name);
  }
  if (type.has_parameters) {
    type.arguments.push_back(
        argument::flag("frozen", "Whether the weights keep their starting values.", false));
    type.arguments.push_back(
        {"tied_to", Setting::Kind::text,
         "The name of an earlier layer, such as 0, whose weight this shares."});
  }
  types.push_back(std::move(type));
}

std::vector<LayerType> built_in_types(std::initializer_list<Family (*)()> families) {
  std::vector<LayerType> types;
  for (const auto family : families) {
    for (LayerType& type : family()) add(types, std::move(type));
  }
  for (LayerType& type : types) type.is_built_in = true;
  return types;
}

std::vector<LayerType>& registry() {
  static std::vector<LayerType> types = built_in_types(
      {linear_layers, convolution_layers, pooling_layers, activation_layers, normalization_layers,
       reshaping_layers, dropout_layers, embedding_layers, recurrent_layers, attention_layers,
       residual_layers, reduction_layers, scattering_layers, ramp_layers});
  return types;
}

}  // namespace

const std::vector<LayerType>& layer_types() { return registry(); }

const LayerType* find_layer_type(std::string_view name) {
  const auto found = std::ranges::find(registry(), name, &LayerType::name);
  return found == registry().end() ? nullptr : &*found;
}

const std::vector<LayerType>& pretrained_layer_types() {
  static const std::vector<LayerType> types = built_in_types({pretrained_layers});
  return types;
}

const std::vector<Setting>& pretrained_arguments() {
  static const std::vector<Setting> arguments{
      {"source", Setting::Kind::text, "The module's name in the model's own weights."},
      {"unfrozen", Setting::Kind::text,
       "What is in the names of a frozen layer's weights that train."},
      {"adapters", Setting::Kind::objects, "LoRA: a part, a rank and an alpha for each adapter.",
       Json::array()}};
  return arguments;
}

void register_layer(LayerType type) { add(registry(), std::move(type)); }

}  // namespace noisefloor
