#include "engine/nn/summarise.h"

#include "engine/data/arrays/model_inputs.h"
#include "engine/nn/layers/layer.h"

namespace noisefloor {
namespace {

bool suits(const Shape& output, const DataSummary& data) {
  if (data.predicts_tokens())
    return output.size() == 2 && output[1] >= data.input.vocabulary &&
           (!data.input.is_tokens || output[0] == data.input.shape[0]);
  return output.size() == 1 &&
         (data.task() == "classification" ? output[0] >= data.outputs : output[0] == data.outputs);
}

std::string mismatch(const Shape& output, const DataSummary& data) {
  const std::string needed = data.predicts_tokens()
                                 ? "a score for every token at each position"
                                 : fmt::format("{}, one for each {}", data.outputs,
                                               data.is_regression()     ? "target"
                                               : data.has_many_labels() ? "label"
                                                                        : "class");
  return fmt::format("the model ends in {} values, but the data needs {}", format_shape(output),
                     needed);
}

ModelSummary summarise_imported(const DataSummary& data) {
  const Json& imported = data.imported;
  ModelSummary summary{.parameters = imported.at("parameters"),
                       .trainable = imported.at("trainable"),
                       .values_per_example = imported.at("values_per_example"),
                       .is_sequential = imported.at("is_sequential"),
                       .is_imported = true,
                       .output = imported.at("output")};
  summary.values_per_example += element_count(data.input.shape) + 2 * element_count(summary.output);
  for (const Json& layer : imported.at("layers")) {
    summary.groups.push_back(layer.at("name"));
    summary.layers.push_back({.name = layer.at("name"),
                              .type = layer.at("type"),
                              .output = layer.at("output"),
                              .parameters = layer.at("parameters"),
                              .trains = true,
                              .norm_method = layer.at("norm_method")});
  }
  return summary;
}

void check_output(const Json& layers, const TensorSpec& output, const DataSummary& data) {
  const bool fits = !output.is_tokens && suits(output.shape, data);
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
  throw LayerError(last, type, mismatch(output.shape, data),
                   output.is_tokens || data.predicts_tokens() ? Json() : fix);
}

}  // namespace

std::size_t frozen_prefix(const std::vector<LayerSummary>& layers) {
  const auto first = std::ranges::find_if(layers, &LayerSummary::trains);
  if (first == layers.end()) return 0;
  const std::size_t count = std::stoul(first->name);
  const auto block = std::ranges::find(layers, "residual", &LayerSummary::type);
  return block != layers.end() && std::stoul(block->name) < count ? count : 0;
}

void check_imported(const DataSummary& data) {
  const ModelSummary model = summarise_imported(data);
  const auto shapes = data.imported.at("inputs").get<std::vector<Shape>>();
  if (shapes.size() == 1 && ModelInput{"", shapes[0]}.fitted(data.input.shape) != shapes[0]) {
    refuse_key("model.file", "the model takes {} values, but a record is {}{}",
               format_shape(shapes[0]), format_shape(data.input.shape),
               data.encoding.contains("columns")
                   ? " once its columns are encoded; data.schema fixes how they are"
                   : "");
  }
  if (model.trainable == 0)
    refuse_key("model.file",
               "the model has nothing to train, since its output depends on no parameter that "
               "requires a gradient");
  if (data.predicts_tokens() && data.imported.at("reads_ahead") == true)
    refuse_key("model.file",
               "the model reads later tokens, so it would see the one that it is to predict; it "
               "needs a causal mask");
  if (data.is_regression() && data.imported.at("gives_probabilities") == true)
    refuse_key(
        "data.task",
        R"(the model ends in a softmax, but the labels seem to be quantities; set data.task to "regression" or "classification")");
  if (suits(model.output, data)) return;
  if (model.output.size() == 2)
    refuse_key("data.task", R"({}; for a language model, set data.task to "next_token")",
               mismatch(model.output, data));
  if (model.output == Shape{1} && data.task() == "classification" && data.outputs == 2)
    refuse_key("data.task",
               R"({}; if its output is the log-odds of a class, set data.task to "classification")",
               mismatch(model.output, data));
  refuse_key("model.file", "{}", mismatch(model.output, data));
}

ModelSummary summarise_model(const Json& layers, const DataSummary& data) {
  if (!data.imported.is_null()) return summarise_imported(data);
  ModelSummary summary;
  ModelLayout layout;
  try {
    TensorSpec spec = data.input;
    LayerBuilder::build(layers, spec, layout);
    summary.output = spec.shape;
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
