#include "engine/export/hub_export.h"

#include "engine/zoo/pretrained/architectures.h"
#include "engine/zoo/pretrained/base_model.h"

namespace noisefloor::pretrained {
namespace {

constexpr const char* adapter_config_file = "adapter/adapter_config.json";
constexpr const char* adapter_weights_file = "adapter/adapter_model.safetensors";
constexpr std::string_view lora_a_suffix = ".lora_A.weight";

/// The weights that the run trained, under the names that the pretrained model and peft use.
NamedTensors trained_weights(const Publication& run, const Config& config) {
  NamedTensors renamed;
  for (const auto& [name, tensor] : read_safetensors(run.weights)) {
    const Origin origin = origin_of(name, run.layers, config);
    const std::vector<Tensor> parts = tensor.chunk(std::ssize(origin.names));
    for (std::size_t i = 0; i < parts.size(); ++i) renamed[origin.names[i]] = parts[i];
  }
  return renamed;
}

std::vector<std::string> adapted_modules(const NamedTensors& trained) {
  std::vector<std::string> modules;
  for (const auto& [name, tensor] : trained) {
    if (name.ends_with(lora_a_suffix))
      modules.push_back(name.substr(0, name.size() - lora_a_suffix.size()));
  }
  return modules;
}

NamedTensors merged(const BaseModel& base, const NamedTensors& trained, const ModelSpec& model) {
  NamedTensors all = trained;
  // The pretrained model's heads for other tasks are left out.
  for (const auto& [name, tensor] : base.weights) {
    if (name.starts_with(encoder_prefix(base.config)) ||
        name.starts_with(pooler_module(base.config)))
      all.try_emplace(name, tensor);
  }
  for (const std::string& module : adapted_modules(trained)) {
    const Tensor a = all.extract(module + ".lora_A.weight").mapped();
    const Tensor b = all.extract(module + ".lora_B.weight").mapped();
    Tensor& weight = all.at(module + ".weight");
    weight = weight.add(b.mm(a.flatten(1)).view(weight.sizes()),
                        model.lora_alpha / static_cast<double>(model.lora_rank));
  }
  return all;
}

Json classifier_config(const Publication& run, const Config& config) {
  Json json = config.json;
  for (const char* stale :
       {"_name_or_path", "torch_dtype", "dtype", "id2label", "label2id", "num_labels",
        "_num_labels", "finetuning_task", "label_names", "label_descriptions"})
    json.erase(stale);
  const Prepared& data = *run.data;
  if (!config.reads_text()) {
    const std::int64_t side = *run.model.image_size;
    json["num_classes"] = data.outputs;
    if (!data.classes.empty()) json["label_names"] = data.classes;
    json["pretrained_cfg"] = {
        {"input_size", {3, side, side}},
        {"interpolation", "bilinear"},
        {"crop_pct", 1.0},
        {"crop_mode", data.encoding.contains("channels") ? "squash" : "center"},
        {"mean", config.mean},
        {"std", config.deviation},
        {"num_classes", data.outputs},
        {"first_conv", "conv1"},
        {"classifier", "fc"}};
    return json;
  }
  json["architectures"] = {config.family == Config::Family::bert
                               ? "BertForSequenceClassification"
                               : "DistilBertForSequenceClassification"};
  json["problem_type"] = data.classes.empty() ? "regression" : "single_label_classification";
  for (std::int64_t i = 0; i < data.outputs; ++i) {
    const std::string label = data.classes.empty() ? "LABEL_0" : data.classes[i];
    json["id2label"][std::to_string(i)] = label;
    json["label2id"][label] = i;
  }
  return json;
}

void add_adapter(const BaseModel& base, NamedTensors trained, const ModelSpec& model,
                 std::map<std::string, std::string>& files) {
  const Config& config = base.config;
  std::vector<std::string> whole_modules{classifier_module(config)};
  if (config.reads_text()) {
    whole_modules.push_back(pooler_module(config));
    for (const char* part : {".weight", ".bias"})
      trained[whole_modules[1] + part] = base.weights.at(whole_modules[1] + part);
  }
  files[adapter_config_file] =
      json_text({{"peft_type", "LORA"},
                 {"task_type", config.reads_text() ? Json("SEQ_CLS") : Json()},
                 {"base_model_name_or_path", base.source.name},
                 {"revision", base.source.commit.empty() ? Json() : Json(base.source.commit)},
                 {"r", model.lora_rank},
                 {"lora_alpha", model.lora_alpha},
                 {"lora_dropout", 0.0},
                 {"bias", "none"},
                 {"target_modules", adapted_modules(trained)},
                 {"modules_to_save", whole_modules},
                 {"inference_mode", true}});
  NamedTensors named;
  for (const auto& [name, tensor] : trained) {
    // peft stores the B matrix of a convolution's adapter as a 1×1 convolution.
    const bool is_filter = !config.reads_text() && name.ends_with(".lora_B.weight");
    named["base_model.model." + name] = is_filter ? tensor.unsqueeze(2).unsqueeze(3) : tensor;
  }
  files[adapter_weights_file] = safetensors_bytes(named);
}

}  // namespace

std::map<std::string, std::string> hub_files(const Publication& run, const Monitor& monitor) {
  BaseModel base = load_base(run.base.at("source"), monitor);
  base.check_is(run.base);
  base.fit_head(run.data->classes, run.data->outputs);
  const Config config(run.base.at("config"));
  const ModelSpec& model = run.model;
  const NamedTensors trained = trained_weights(run, config);
  std::map<std::string, std::string> files{
      {config_file, json_text(classifier_config(run, config))}};
  files[base_weights_file] = safetensors_bytes(merged(base, trained, model));
  for (const char* name : {vocabulary_file, tokenizer_file, tokenizer_config_file}) {
    const fs::path path = base.source.folder / name;
    if (config.reads_text() && fs::exists(path))
      files[name] = in_file(path, [&] { return read_file(path); });
  }
  if (model.train == "lora") add_adapter(base, trained, model, files);
  return files;
}

const std::vector<std::string>& hub_file_names() {
  static const std::vector<std::string> names{config_file,         vocabulary_file,
                                              tokenizer_file,      tokenizer_config_file,
                                              adapter_config_file, adapter_weights_file};
  return names;
}

}  // namespace noisefloor::pretrained
