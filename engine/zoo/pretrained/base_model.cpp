#include "engine/zoo/pretrained/base_model.h"

#include <ATen/ops/eye.h>

#include "engine/base/checksum.h"
#include "engine/base/text.h"
#include "engine/data/records/holdout.h"
#include "engine/zoo/pretrained/architectures.h"

namespace noisefloor::pretrained {
namespace {

/// Normalises a weight's name: a bare encoder lacks the prefix, and early BERTs use gamma and beta.
std::string usual_name(std::string name, const Config& config) {
  for (const auto& [old, usual] :
       {std::pair<std::string_view, std::string_view>(".gamma", ".weight"), {".beta", ".bias"}}) {
    if (name.ends_with(old)) name.replace(name.size() - old.size(), old.size(), usual);
  }
  // transformers saves a timm model inside a wrapper.
  if (constexpr std::string_view wrapper = "timm_model."; name.starts_with(wrapper))
    name.erase(0, wrapper.size());
  for (const char* start : {"embeddings.", "encoder.", "transformer.", "pooler."}) {
    if (name.starts_with(start)) return encoder_prefix(config) + name;
  }
  return name;
}

void read_weights(BaseModel& base) {
  const fs::path& folder = base.source.folder;
  const std::vector<std::string> files = weight_files(folder);
  if (std::error_code ignored;
      files[0] == base_weights_file && !fs::exists(folder / files[0], ignored)) {
    refuse(
        "{}: it has no {}. A pickle, such as pytorch_model.bin, can run code and is never read; "
        "save_pretrained in transformers writes safetensors",
        base.source.folder.string(), base_weights_file);
  }
  std::string hashes =
      json_text(base.config.json) + (base.tokenizer ? base.tokenizer->fingerprint() : "");
  NamedTensors tensors;
  for (const std::string& file : files)
    tensors.merge(read_safetensors(folder / file, Integers::skipped));
  for (auto& [name, tensor] : tensors) {
    // A finite sum has no NaN or infinity among its terms.
    if (!std::isfinite(tensor.sum().item<float>()))
      refuse("{}: its tensor {} holds NaN or infinity",
             (files.size() == 1 ? folder / files[0] : folder).string(), in_quotes(name));
    hashes += fmt::format(
        "{}{:x}", name,
        record_hash({static_cast<const char*>(tensor.const_data_ptr()), tensor.nbytes()}));
    base.weights[usual_name(name, base.config)] = std::move(tensor);
  }
  base.fingerprint = sha256(hashes);
  NamedTensors head = base.weights;
  std::erase_if(head, [&](const auto& one) {
    return !one.first.starts_with(classifier_module(base.config) + ".");
  });
  if (!head.empty()) base.classifier_hash = weights_hash(head);
}

}  // namespace

void BaseModel::fit_head(const std::vector<std::string>& classes, std::int64_t outputs) {
  if (!classifier_hash.empty() && !classes.empty() && config.labels() == classes) return;
  const auto set = [&](const std::string& module, const Tensor& weight) {
    weights[module + ".weight"] = weight;
    weights[module + ".bias"] = at::zeros({weight.size(0)}, at::kFloat);
  };
  set(classifier_module(config), at::zeros({outputs, config.width}, at::kFloat));
  if (config.reads_text()) set(pooler_module(config), at::eye(config.width, at::kFloat));
}

void BaseModel::check_is(const Json& description) const {
  if (description.at("fingerprint") != fingerprint)
    refuse_key("model.pretrained",
               "{} has changed since the run began; bring its files back as they were",
               source.folder.string());
}

BaseModel load_base(const std::string& wanted, const Monitor& monitor) {
  const std::optional<Source> found = find_source(wanted);
  const Source source = found ? *found : download(wanted, monitor);
  monitor("Reading " + source.name, 0);
  BaseModel base{source, read_config(source.folder)};
  try {
    if (const Config& config = base.config; config.reads_text())
      base.tokenizer = std::make_shared<WordPiece>(source.folder, config.words, config.positions);
    read_weights(base);
  } catch (const InputError& error) {
    throw InputError(error.what(), "model.pretrained");
  }
  return base;
}

Origin origin_of(const std::string& parameter, const Json& layers, const Config& config) {
  // A name is the path to its layer, such as 3.body.0, followed by the name within that layer.
  std::string rest = parameter;
  const auto next = [&] {
    std::string word = rest.substr(0, rest.find('.'));
    rest.erase(0, word.size() + 1);
    return word;
  };
  const Json* layer = &layers.at(std::stoul(next()));
  while (layer->at("type") == "residual") {
    const Json& list = layer->at(next());
    layer = &list.at(std::stoul(next()));
  }
  const std::string source = layer->at("source").get<std::string>() + ".";
  const auto module = [&](const std::string& part) {
    return part == "whole" ? source : source + attention_module(config, part) + ".";
  };
  if (rest.find(".lora_") != std::string::npos) {
    const std::string part = next();
    return {{module(part) + rest + ".weight"}, true};
  }
  if (constexpr std::string_view joint = "in_proj_"; rest.starts_with(joint)) {
    rest.erase(0, joint.size());
    return {{module("query") + rest, module("key") + rest, module("value") + rest}};
  }
  if (rest.starts_with("out_proj.")) return {{module("output") + rest.substr(rest.find('.') + 1)}};
  return {{source + rest}};
}

InitialWeights initial_weights(const BaseModel& base, const Json& layers) {
  return [&](const Parameter& parameter) -> Tensor {
    const Origin origin = origin_of(parameter.names[0], layers, base.config);
    if (origin.is_adapter) return {};
    Shape shape = parameter.shape;
    shape[0] /= std::ssize(origin.names);
    const std::string file = (base.source.folder / base_weights_file).string();
    std::vector<Tensor> parts;
    for (const std::string& name : origin.names) {
      const auto found = base.weights.find(name);
      if (found == base.weights.end())
        refuse_key("model.pretrained", "{}: it has no tensor \"{}\"", file, name);
      if (found->second.sizes() != at::IntArrayRef(shape)) {
        refuse_key("model.pretrained", "{}: its tensor \"{}\" is {}, but by {} it should be {}",
                   file, name, format_shape(found->second.sizes()), config_file,
                   format_shape(shape));
      }
      parts.push_back(found->second);
    }
    return parts.size() == 1 ? parts[0] : at::cat(parts);
  };
}

}  // namespace noisefloor::pretrained
