#include "engine/zoo/pretrained/architectures.h"

#include "engine/base/text.h"

namespace noisefloor::pretrained {
namespace {

std::vector<std::string> lora_targets(bool for_text) {
  const auto for_pictures = std::ranges::find(lora_target_names, std::string_view("layer1"));
  if (for_text) return {lora_target_names.begin(), for_pictures};
  return {for_pictures, lora_target_names.end()};
}

Json plain(const char* type) { return {{"type", type}}; }

Json residual(Json body, Json shortcut = Json::array()) {
  return {{"type", "residual"}, {"body", std::move(body)}, {"shortcut", std::move(shortcut)}};
}

/// Builds the layer list: names each layer's source module, and freezes what is not trained.
class Builder {
 public:
  Builder(const ModelSpec& model, const DataSummary& data)
      : model_(model), config_(data.pretrained.at("config")), outputs_(data.outputs) {
    const std::vector<std::string> known = lora_targets(config_.reads_text());
    for (const std::string& target : model.lora_targets) {
      if (model.train == "lora" && std::ranges::count(known, target) == 0)
        refuse_key("model.lora_targets", "this model has no {}; model.lora_targets may hold {}",
                   in_quotes(target), joined(known));
    }
  }

  Json build() {
    config_.reads_text() ? add_encoder() : add_resnet();
    layers_.push_back(
        {{"type", "linear"}, {"out_features", outputs_}, {"source", classifier_module(config_)}});
    return layers_;
  }

 private:
  /// `parts` pairs each LoRA target that applies to the layer with the part that it adapts.
  Json sourced(Json layer, const std::string& source,
               const std::vector<std::pair<std::string, std::string>>& parts = {}) const {
    layer["source"] = source;
    if (model_.train == "all" || (model_.train == "last_block" && is_in_last_block_)) return layer;
    layer["frozen"] = true;
    if (model_.train == "bias") layer["unfrozen"] = "bias";
    for (const auto& [target, part] : parts) {
      if (model_.train != "lora" || std::ranges::count(model_.lora_targets, target) == 0) continue;
      layer["unfrozen"] = "lora_";
      layer["adapters"].push_back(
          {{"part", part}, {"rank", model_.lora_rank}, {"alpha", model_.lora_alpha}});
    }
    return layer;
  }

  Json linear(std::int64_t outputs, const std::string& source,
              const std::string& target = "") const {
    return sourced({{"type", "linear"}, {"out_features", outputs}}, source, {{target, "whole"}});
  }

  void add_layer_norm(const std::string& source) {
    layers_.push_back(sourced({{"type", "layer_norm"}, {"eps", config_.eps}}, source));
  }

  void add_encoder() {
    const bool is_bert = config_.family == Config::Family::bert;
    const std::string prefix = encoder_prefix(config_);
    layers_.push_back(sourced({{"type", "bert_embedding"},
                               {"words", config_.words},
                               {"positions", config_.positions},
                               {"segments", config_.segments},
                               {"width", config_.width}},
                              prefix + "embeddings"));
    add_layer_norm(prefix + "embeddings.LayerNorm");
    for (std::int64_t i = 0; i < config_.depth; ++i) {
      is_in_last_block_ = i + 1 == config_.depth;
      const std::string block =
          fmt::format("{}{}.layer.{}.", prefix, is_bert ? "encoder" : "transformer", i);
      layers_.push_back(residual(Json::array({sourced(
          {{"type", "self_attention"}, {"num_heads", config_.heads}}, block + "attention",
          {{"query", "query"}, {"key", "key"}, {"value", "value"}, {"output", "output"}})})));
      // The head reads [CLS] alone, and from here on no position reads another.
      if (is_in_last_block_) layers_.push_back(plain("first_step"));
      add_layer_norm(block + (is_bert ? "attention.output.LayerNorm" : "sa_layer_norm"));
      layers_.push_back(
          residual({linear(config_.inner_width,
                           block + (is_bert ? "intermediate.dense" : "ffn.lin1"), "feed_forward"),
                    config_.activation,
                    linear(config_.width, block + (is_bert ? "output.dense" : "ffn.lin2"),
                           "feed_forward")}));
      add_layer_norm(block + (is_bert ? "output.LayerNorm" : "output_layer_norm"));
    }
    layers_.push_back(linear(config_.width, pooler_module(config_)));
    layers_.push_back(plain(is_bert ? "tanh" : "relu"));
  }

  struct Filters {
    int channels;
    int size;
    int stride = 1;
  };

  void add_convolution(Json& list, const Filters& filters, const std::string& source,
                       const std::string& norm, const std::string& target = "") const {
    list.push_back(sourced({{"type", "conv2d"},
                            {"out_channels", filters.channels},
                            {"kernel_size", filters.size},
                            {"stride", filters.stride},
                            {"padding", filters.size / 2},
                            {"bias", false}},
                           source, {{target, "whole"}}));
    list.push_back(sourced(plain("frozen_batch_norm"), norm));
  }

  void add_resnet_block(int stage, int number) {
    const std::string target = fmt::format("layer{}", stage + 1);
    const std::string block = fmt::format("{}.{}.", target, number);
    const int width = 64 << stage;
    const int stride = stage > 0 && number == 0 ? 2 : 1;
    const std::vector<Filters> path =
        config_.has_bottlenecks
            ? std::vector<Filters>{{width, 1}, {width, 3, stride}, {4 * width, 1}}
            : std::vector<Filters>{{width, 3, stride}, {width, 3}};
    Json body = Json::array();
    for (std::size_t i = 1; i <= path.size(); ++i) {
      if (i > 1) body.push_back(plain("relu"));
      add_convolution(body, path[i - 1], fmt::format("{}conv{}", block, i),
                      fmt::format("{}bn{}", block, i), target);
    }
    Json shortcut = Json::array();
    if (number == 0 && (stride > 1 || config_.has_bottlenecks))
      add_convolution(shortcut, {path.back().channels, 1, stride}, block + "downsample.0",
                      block + "downsample.1");
    layers_.push_back(residual(body, shortcut));
    layers_.push_back(plain("relu"));
  }

  void add_resnet() {
    layers_.push_back({{"type", "image_input"},
                       {"size", *model_.image_size},
                       {"mean", config_.mean},
                       {"std", config_.deviation}});
    add_convolution(layers_, {64, 7, 2}, "conv1", "bn1");
    layers_.push_back(plain("relu"));
    layers_.push_back({{"type", "max_pool2d"}, {"kernel_size", 3}, {"stride", 2}, {"padding", 1}});
    for (int stage = 0; stage < 4; ++stage) {
      for (int number = 0; number < config_.blocks[stage]; ++number) {
        is_in_last_block_ = stage == 3 && number + 1 == config_.blocks[stage];
        add_resnet_block(stage, number);
      }
    }
    layers_.push_back(plain("global_avg_pool"));
  }

  const ModelSpec& model_;
  Config config_;
  std::int64_t outputs_;
  bool is_in_last_block_ = false;
  Json layers_ = Json::array();
};

}  // namespace

Json layers(const ModelSpec& model, const DataSummary& data) {
  return Builder(model, data).build();
}

std::string encoder_prefix(const Config& config) {
  return !config.reads_text()                    ? ""
         : config.family == Config::Family::bert ? "bert."
                                                 : "distilbert.";
}

std::string classifier_module(const Config& config) {
  return config.reads_text() ? "classifier" : "fc";
}

std::string pooler_module(const Config& config) {
  return config.family == Config::Family::bert ? "bert.pooler.dense" : "pre_classifier";
}

std::string attention_module(const Config& config, const std::string& part) {
  const bool is_output = part == "output";
  if (config.family == Config::Family::bert) return is_output ? "output.dense" : "self." + part;
  return is_output ? "out_lin" : part.substr(0, 1) + "_lin";
}

}  // namespace noisefloor::pretrained
