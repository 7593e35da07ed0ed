#include "engine/nn/summarise.h"

#include "engine/nn/layers/layer.h"

namespace noisefloor {
namespace {

void check_output(const Json& layers, const TensorSpec& output, const DataSummary& data) {
  const bool fits =
      output.shape.size() == 1 && !output.is_tokens &&
      (data.is_regression() ? output.shape[0] == data.outputs : output.shape[0] >= data.outputs);
  if (fits && output.needs_gradient) return;
  const std::string last = std::to_string(std::max<std::size_t>(layers.size(), 1) - 1);
  const std::string type = layers.empty() ? "" : layers.back()["type"].get<std::string>();
  if (fits) throw LayerError(last, type, "the model has nothing to train");

  Json fix = layers.empty() ? Json::array() : Json::array({layers.back()});
  if (type == "linear" && output.shape.size() == 1) {
    fix[0]["out_features"] = data.outputs;
  } else {
    if (output.shape.size() > 1) fix.push_back({{"type", "flatten"}});
    fix.push_back({{"type", "linear"}, {"out_features", data.outputs}});
  }
  throw LayerError(
      last, type,
      fmt::format("the model ends in {} values, but the data needs {}, one for each {}",
                  format_shape(output.shape), data.outputs,
                  data.is_regression() ? "target" : "class"),
      output.is_tokens ? Json() : fix);
}

}  // namespace

std::size_t frozen_prefix(const std::vector<LayerSummary>& layers) {
  const auto first = std::ranges::find_if(layers, &LayerSummary::trains);
  if (first == layers.end()) return 0;
  const std::size_t count = std::stoul(first->name);
  const auto block = std::ranges::find(layers, "residual", &LayerSummary::type);
  return block != layers.end() && std::stoul(block->name) < count ? count : 0;
}

ModelSummary summarise_model(const Json& layers, const DataSummary& data) {
  ModelSummary summary;
  ModelLayout layout;
  try {
    TensorSpec spec = data.input;
    LayerBuilder::build(layers, spec, layout);
    check_output(layers, spec, data);
  } catch (const LayerError& error) {
    summary.fault = error;
  }
  summary.layers = layout.summaries;
  summary.groups = layout.groups;
  summary.is_sequential = layout.is_sequential;
  summary.is_pretrained = data.input.is_pretrained;
  summary.values_per_example = layout.values_per_example + element_count(data.input.shape);
  for (const Parameter& parameter : layout.parameters) {
    summary.parameters += parameter.size();
    summary.trainable += parameter.trainable ? parameter.size() : 0;
  }
  return summary;
}

}  // namespace noisefloor
