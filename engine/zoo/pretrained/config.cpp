#include "engine/zoo/pretrained/config.h"

#include "engine/base/encoding.h"
#include "engine/base/setting.h"
#include "engine/zoo/pretrained/source.h"

namespace noisefloor::pretrained {
namespace {

[[noreturn]] void refuse_architecture(const std::string& what) {
  refuse(
      "{} is not supported. For text there are BERT (model_type \"bert\", as MiniLM has too) and "
      "DistilBERT (\"distilbert\"); "
      "for pictures, timm's resnet18, resnet34 and resnet50",
      what);
}

void expect(const Json& json, const char* key, const Json& usual) {
  if (const Json value = json.value(key, Json()); !value.is_null() && value != usual)
    refuse_architecture(fmt::format("a model whose {} is {}", key, describe(value)));
}

void read_encoder(Config& config) {
  const Json& json = config.json;
  const bool is_bert = config.family == Config::Family::bert;
  // A missing key takes the default that the transformers library gives it.
  const auto size = [&](const char* key, std::int64_t usual, double most) -> std::int64_t {
    return checked({.key = key, .kind = Setting::Kind::integer, .least = 1, .most = most},
                   json.value(key, Json(usual)));
  };
  config.words = size("vocab_size", 30'522, 1e7);
  config.positions = size("max_position_embeddings", 512, 1e5);
  config.segments = is_bert ? size("type_vocab_size", 2, 1000) : 0;
  config.width = size(is_bert ? "hidden_size" : "dim", 768, 16'384);
  config.inner_width = size(is_bert ? "intermediate_size" : "hidden_dim", 3072, 65'536);
  config.heads = size(is_bert ? "num_attention_heads" : "n_heads", 12, 1024);
  config.depth = size(is_bert ? "num_hidden_layers" : "n_layers", is_bert ? 12 : 6, 200);
  if (config.width % config.heads != 0)
    refuse("its {} heads do not divide its width of {}", config.heads, config.width);
  if (is_bert)
    config.eps = checked({.key = "layer_norm_eps", .least = 1e-30, .most = 1},
                         json.value("layer_norm_eps", Json(config.eps)));
  expect(json, "position_embedding_type", "absolute");
  expect(json, "is_decoder", false);
  // Such a model brings code of its own, and only calls itself a BERT.
  if (json.contains("auto_map")) refuse_architecture("a model with code of its own");

  const Json name = json.value(is_bert ? "hidden_act" : "activation", Json("gelu"));
  if (name == "gelu" || name == "relu") {
    config.activation = {{"type", name}};
  } else if (name == "gelu_new" || name == "gelu_pytorch_tanh") {
    config.activation = {{"type", "gelu"}, {"approximate", "tanh"}};
  } else {
    refuse_architecture("a model whose activation is " + describe(name));
  }
}

void read_resnet(Config& config) {
  const Json& json = config.json;
  const Json& name = json.at("architecture");
  config.blocks = name == "resnet18" ? std::vector{2, 2, 2, 2} : std::vector{3, 4, 6, 3};
  config.has_bottlenecks = name == "resnet50";
  config.width = config.has_bottlenecks ? 2048 : 512;
  expect(json, "global_pool", "avg");
  expect(json, "model_args", Json::object());
  const Json given = json.value("pretrained_cfg", Json());
  const auto colours = [&](const char* key, const Json& usual, double least) {
    Json values = checked({.key = key, .kind = Setting::Kind::numbers, .least = least, .most = 1e3},
                          given.is_object() ? given.value(key, usual) : usual);
    if (values.size() != 3) refuse("{} must be three numbers", key);
    return values;
  };
  config.mean = colours("mean", {0.485, 0.456, 0.406}, -1e3);
  config.deviation = colours("std", {0.229, 0.224, 0.225}, 1e-6);
}

}  // namespace

Config::Config(Json whole) : json(std::move(whole)) {
  if (!json.is_object()) refuse("it must be a JSON object, but is {}", describe(json));
  const Json type = json.value("model_type", Json());
  const Json architecture = json.value("architecture", Json());
  if (type == "bert" || type == "distilbert") {
    family = type == "bert" ? Family::bert : Family::distilbert;
    read_encoder(*this);
  } else if (architecture == "resnet18" || architecture == "resnet34" ||
             architecture == "resnet50") {
    family = Family::resnet;
    read_resnet(*this);
  } else {
    refuse_architecture(!architecture.is_null()
                            ? "a model whose architecture is " + describe(architecture)
                        : !type.is_null() ? "a model whose model_type is " + describe(type)
                                          : "a model that names no model_type");
  }
}

std::vector<std::string> Config::labels() const {
  const Json given = json.value(reads_text() ? "id2label" : "label_names", Json());
  std::vector<std::string> names;
  for (std::size_t i = 0; given.is_structured() && i < given.size(); ++i) {
    const Json name = given.is_array() ? given[i] : given.value(std::to_string(i), Json());
    names.push_back(name.is_string() ? name.get<std::string>() : name.dump());
  }
  return names;
}

Config read_config(const fs::path& folder, const std::string& name) {
  try {
    return Config(parse_json(as_utf8(read_file(folder / config_file, 16 << 20))));
  } catch (const InputError& error) {
    refuse_key("model.pretrained", "{}: {}",
               ((name.empty() ? folder : fs::path(name)) / config_file).string(), error.what());
  }
}

}  // namespace noisefloor::pretrained
