#pragma once

#include <functional>
#include <memory>

#include "engine/base/setting.h"

// The catalogue of layers. It needs no tensor, so the window can read it too.
namespace noisefloor {

class Layer;
class LayerBuilder;

struct LayerType {
  std::string name;
  std::string summary;
  std::vector<Setting> arguments;  ///< With PyTorch's names and defaults.
  std::function<std::unique_ptr<Layer>(LayerBuilder&)> make;
  bool has_parameters = false;  ///< Such a layer also takes "frozen" and "tied_to".
  bool is_built_in = false;
};

/// A LayerType::make for a class whose constructor takes the builder and then `extra`.
template <typename Class, typename... Extra>
auto maker(const Extra&... extra) {
  return [=](LayerBuilder& builder) -> std::unique_ptr<Layer> {
    return std::make_unique<Class>(builder, extra...);
  };
}

const std::vector<LayerType>& layer_types();

/// Null if there is none of that name.
const LayerType* find_layer_type(std::string_view name);

/// The layers that only a pretrained model has, and the arguments that any layer of one takes.
const std::vector<LayerType>& pretrained_layer_types();
const std::vector<Setting>& pretrained_arguments();

/// The one layer of a synthesizer, which needs TensorSpec::bins.
const LayerType& autoregressive_layer();

/// Adds a layer of your own. Call it before any model is built, and from one thread.
void register_layer(LayerType type);

/// Short ways to write LayerType::arguments.
namespace argument {

inline Setting count(std::string key, std::string help, Json fallback = {}) {
  const bool required = fallback.is_null();
  return {std::move(key), Setting::Kind::integer, std::move(help), std::move(fallback), 1, 1e7, {},
          required};
}
inline Setting number(std::string key, std::string help, double fallback, double least,
                      double most) {
  return {std::move(key), Setting::Kind::number, std::move(help), fallback, least, most};
}
inline Setting flag(std::string key, std::string help, bool fallback) {
  return {std::move(key), Setting::Kind::flag, std::move(help), fallback};
}
inline Setting choice(std::string key, std::string help, std::vector<std::string> choices) {
  Json first = choices.front();
  return {std::move(key),    Setting::Kind::choice, std::move(help), std::move(first), 0, 0,
          std::move(choices)};
}
inline Setting sizes(std::string key, std::string help, Json fallback, double least = 1) {
  return {std::move(key), Setting::Kind::sizes, std::move(help), std::move(fallback), least, 1e4};
}
inline Setting kernel_size() {
  Setting setting = sizes("kernel_size", "The window's size along each axis.", {});
  setting.required = true;
  return setting;
}
inline Setting bias() { return flag("bias", "Whether a learned offset is added.", true); }

}  // namespace argument
}  // namespace noisefloor
