#include "engine/nn/layers/layer_builder.h"

#include "engine/base/text.h"
#include "engine/nn/layers/layer.h"

namespace noisefloor {
namespace {

const LayerType& type_of(const Json& layer, const TensorSpec& input) {
  if (!layer.is_object() || !layer.contains("type") || !layer["type"].is_string()) {
    refuse(R"(expected an object such as {{"type": "relu"}}, but found {})", describe(layer));
  }
  const auto name = layer["type"].get<std::string>();
  if (input.bins && name == autoregressive_layer().name) return autoregressive_layer();
  for (const LayerType& type : pretrained_layer_types()) {
    if (input.is_pretrained && type.name == name) return type;
  }
  if (const LayerType* type = find_layer_type(name)) return *type;
  std::vector<std::string> names;
  for (const LayerType& type : layer_types()) names.push_back(type.name);
  refuse("there is no layer type {}; the nearest is \"{}\"", in_quotes(name), nearest(name, names));
}

}  // namespace

LayerBuilder::LayerBuilder(ModelLayout& layout, std::string name, const TensorSpec& input,
                           bool frozen)
    : layout_(layout),
      row_(layout.summaries.size()),
      input_(input),
      output_(input),
      frozen_(frozen) {
  output_.ramps = nullptr;
  output_.bins = nullptr;
  layout_.summaries.push_back({.name = std::move(name)});
}

Sequence LayerBuilder::build(const Json& layers, TensorSpec& spec, ModelLayout& layout,
                             const std::string& prefix, bool frozen) {
  Sequence sequence;
  for (std::size_t i = 0; i < layers.size(); ++i) {
    LayerBuilder builder(layout, prefix + std::to_string(i), spec, frozen);
    try {
      if (layout.summaries.size() > max_layers) refuse("a model has {} layers at most", max_layers);
      sequence.layers.push_back(builder.make(type_of(layers[i], spec), layers[i]));
    } catch (const LayerError&) {
      throw;
    } catch (const InputError& error) {
      throw LayerError(builder.summary().name, builder.summary().type, error.what());
    }
    spec = builder.output_;
  }
  return sequence;
}

std::unique_ptr<Layer> LayerBuilder::build_on(const LayerType& type, const Json& layer,
                                              const TensorSpec& input, const Given& given,
                                              ModelLayout& layout) {
  LayerBuilder builder(layout, "", input, false);
  builder.given_ = &given;
  return builder.make(type, layer);
}

std::unique_ptr<Layer> LayerBuilder::make(const LayerType& type, const Json& layer) {
  summary().type = type.name;
  layout_.is_built_in = layout_.is_built_in && type.is_built_in;
  read_arguments(type, layer);
  frozen_ = frozen_ || arguments_.value("frozen", false);
  std::unique_ptr<Layer> made = type.make(*this);
  if (!arguments_.value("tied_to", Json()).is_null() && !is_tied_) {
    refuse("it has no parameter named \"weight\" to tie");
  }
  output_.needs_gradient = output_.needs_gradient || summary().trains;
  made->runs_backward_ = output_.needs_gradient;
  summary().output = output_.shape;
  if (!summary().trains && summary().norm_method != "fallback") summary().norm_method.clear();
  if (summary().trains && summary().norm_method.empty()) summary().norm_method = "explicit";
  count_memory(2 * element_count(output_.shape));
  summary().values_so_far = layout_.values_per_example;
  return made;
}

void LayerBuilder::read_arguments(const LayerType& type, const Json& layer) {
  std::vector<std::string> known{"type"};
  std::vector<Setting> settings = type.arguments;
  if (input_.is_pretrained) std::ranges::copy(pretrained_arguments(), std::back_inserter(settings));
  for (const Setting& setting : settings) known.push_back(setting.key);
  for (const char* inferred : {"in_features", "in_channels", "num_channels", "input_size"}) {
    if (layer.contains(inferred)) refuse("{} is inferred from the data; leave it out", inferred);
  }
  check_keys(layer, known, "it");
  arguments_ = Json::object();
  for (const Setting& setting : settings) {
    const Json given = layer.value(setting.key, Json());
    if (given.is_null() && setting.required) refuse("it needs {}", setting.key);
    arguments_[setting.key] = given.is_null() ? setting.fallback : checked(setting, given);
  }
}

Shape LayerBuilder::sizes(const std::string& key, std::size_t axes) const {
  const Json& value = arguments_.at(key);
  if (value.is_number()) return Shape(axes, value.get<std::int64_t>());
  if (value.size() != axes) refuse("{} needs one number or a list of {}", key, axes);
  return value.get<Shape>();
}

const Shape& LayerBuilder::expect_axes(std::size_t least, std::size_t most,
                                       std::string_view meaning) const {
  if (input_.is_tokens) refuse("its input is token ids; put an embedding before it");
  if (input_.shape.size() < least || input_.shape.size() > most) {
    refuse("it needs {}, but its input is {}", meaning, format_shape(input_.shape));
  }
  return input_.shape;
}

void LayerBuilder::refuse_with_fix(const std::string& reason, Json fix) const {
  throw LayerError(summary().name, summary().type, reason, std::move(fix));
}

Parameter* LayerBuilder::declare(const std::string& name, Shape shape, Start start,
                                 bool channels_last) {
  if (given_ != nullptr) {
    Parameter* given = given_->at(name);
    if (given->shape != shape) refuse("its {} is not {}", name, format_shape(shape));
    given->channels_last = channels_last;
    summary().trains = summary().trains || given->trainable;
    return given;
  }
  const std::string full_name = summary().name + "." + name;
  const Json partner = arguments_.value("tied_to", Json());
  if (name == "weight" && !partner.is_null()) {
    const std::string wanted =
        (partner.is_string() ? partner.get<std::string>() : partner.dump()) + ".weight";
    const auto shared = std::ranges::find_if(layout_.parameters, [&](const Parameter& other) {
      return std::ranges::count(other.names, wanted) > 0;
    });
    if (shared == layout_.parameters.end()) refuse("no earlier layer has {}", in_quotes(wanted));
    if (shared->shape != shape || shared->channels_last != channels_last) {
      refuse("its weight is {} and cannot be tied to {}, which is {}", format_shape(shape), wanted,
             format_shape(shared->shape));
    }
    if (frozen_ && shared->trainable) refuse("it is frozen but tied to {}, which is not", wanted);
    shared->names.push_back(full_name);
    summary().trains = summary().trains || shared->trainable;
    is_tied_ = true;
    return &*shared;
  }

  summary().parameters += element_count(shape);
  const Json unfrozen = arguments_.value("unfrozen", Json());
  const bool is_trained = !frozen_ || (unfrozen.is_string() &&
                                       name.find(unfrozen.get<std::string>()) != std::string::npos);
  if (is_trained) {
    summary().trains = true;
    if (layout_.groups.empty() || layout_.groups.back() != summary().name) {
      layout_.groups.push_back(summary().name);
    }
  }
  return &layout_.parameters.emplace_back(Parameter{{full_name},
                                                    std::move(shape),
                                                    start,
                                                    channels_last,
                                                    is_trained,
                                                    static_cast<int>(layout_.groups.size()) - 1});
}

const Parameter* LayerBuilder::parameter(const std::string& name, Shape shape, Start start,
                                         bool channels_last) {
  const Parameter* made = declare(name, std::move(shape), start, channels_last);
  if (made->trainable) count_memory(made->size());
  return made;
}

const Parameter* LayerBuilder::constant(const std::string& name, Shape shape, Start start) {
  summary().parameters += element_count(shape);
  return &layout_.parameters.emplace_back(Parameter{.names = {summary().name + "." + name},
                                                    .shape = std::move(shape),
                                                    .start = start,
                                                    .trainable = false});
}

const Parameter* LayerBuilder::matrix(const std::string& name, Shape shape, Start start,
                                      std::int64_t positions, bool channels_last) {
  const Parameter* made = declare(name, std::move(shape), start, channels_last);
  const std::int64_t products = positions * made->size();
  summary().forward_products += products;
  summary().backward_products +=
      (input_.needs_gradient ? products : 0) + (made->trainable ? products : 0);
  if (!made->trainable) return made;
  const std::int64_t outputs = made->shape[0];
  const auto is_table = [&](const LayerSummary& layer) {
    return layer.type == "embedding" && made->names.size() == 2 &&
           made->names[0] == layer.name + ".weight";
  };
  const bool is_ghost = (!is_tied_ || (summary().type == "linear" &&
                                       std::ranges::any_of(layout_.summaries, is_table))) &&
                        prefers_ghost_norms(positions, made->size() / outputs, outputs);
  set_norm_method(is_ghost ? "ghost" : "explicit");
  count_memory(is_ghost ? 2 * positions * positions : made->size() * (is_tied_ ? 3 : 1));
  return made;
}

Sequence LayerBuilder::sequence(const std::string& key, TensorSpec& spec) {
  return build(arguments_.at(key), spec, layout_, summary().name + "." + key + ".", frozen_);
}

void LayerBuilder::set_norm_method(const std::string& method) {
  std::string& current = summary().norm_method;
  current = current.empty() || current == method ? method : "mixed";
}

}  // namespace noisefloor
