#include "engine/nn/layer_edits.h"

#include <charconv>
#include <functional>

namespace noisefloor {
namespace {

/// The name of a layer's list, with its final full stop, and the layer's place in it.
std::pair<std::string, int> split_name(const std::string& name) {
  const std::size_t start = name.rfind('.') + 1;
  return {name.substr(0, start), std::stoi(name.substr(start))};
}

/// Renumbers each "tied_to" that points into the list `prefix`. If `moved` gives a negative index,
/// the layer is gone, and the tie gets an invalid name so that the summary reports it.
void retie(Json& node, const std::string& prefix, const std::function<int(int)>& moved) {
  if (!node.is_structured()) return;
  for (Json& child : node) retie(child, prefix, moved);
  if (!node.contains("tied_to")) return;
  Json& tie = node["tied_to"];
  const std::string name = tie.is_string() ? tie.get<std::string>() : tie.dump();
  if (!name.starts_with(prefix)) return;
  int place = 0;
  const auto [rest, error] =
      std::from_chars(name.data() + prefix.size(), name.data() + name.size(), place);
  if (error != std::errc() || moved(place) == place) return;
  tie = moved(place) < 0 ? "a removed layer" : prefix + std::to_string(moved(place)) + rest;
}

}  // namespace

Json::json_pointer layer_pointer(std::string name) {
  std::ranges::replace(name, '.', '/');
  return Json::json_pointer("/" + name);
}

std::string layer_beside(const std::string& name, int offset) {
  const auto [prefix, place] = split_name(name);
  return prefix + std::to_string(place + offset);
}

Json spliced(Json layers, const std::string& name, int count, const Json& inserted) {
  const auto [prefix, place] = split_name(name);
  const int added = static_cast<int>(inserted.size());
  retie(layers, prefix, [&, first = place](int old) {
    return old >= first + count ? old + added - count : old >= first + added ? -1 : old;
  });
  Json& list = layers[layer_pointer(name).parent_pointer()];
  if (!list.is_array()) list = Json::array();
  const auto at = [&](int index) {
    return list.begin() + std::min(index, static_cast<int>(list.size()));
  };
  list.insert(list.erase(at(place), at(place + count)), inserted.begin(), inserted.end());
  return layers;
}

Json swapped(Json layers, const std::string& name) {
  const auto [prefix, place] = split_name(name);
  retie(layers, prefix, [first = place](int old) {
    return old == first ? old + 1 : old == first + 1 ? first : old;
  });
  std::swap(layers.at(layer_pointer(name)), layers.at(layer_pointer(layer_beside(name, 1))));
  return layers;
}

Json with_fix(const Json& layers, const LayerError& fault) {
  return spliced(layers, fault.name, 1, fault.fix);
}

}  // namespace noisefloor
