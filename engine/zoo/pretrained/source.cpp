#include "engine/zoo/pretrained/source.h"

#include "engine/data/text/word_piece.h"
#include "engine/zoo/pretrained/config.h"
#include "engine/zoo/pretrained/hub.h"

namespace noisefloor::pretrained {
namespace {

std::optional<Source> as_folder(const std::string& wanted) {
  if (!wanted.starts_with('.') && !fs::path(wanted).is_absolute()) return {};
  std::error_code ignored;
  if (fs::is_directory(wanted, ignored)) {
    const fs::path folder = (fs::absolute(wanted).lexically_normal() / "").parent_path();
    return Source{folder, folder.filename().string()};
  }
  if (fs::exists(wanted, ignored))
    refuse_key("model.pretrained", "{}: it is a file; give the folder that holds {} and {}", wanted,
               config_file, base_weights_file);
  refuse_key("model.pretrained", "{}: there is no such folder", wanted);
}

}  // namespace

std::optional<Source> find_source(const std::string& wanted) {
  if (auto folder = as_folder(wanted)) return folder;
  const HubModel hub(wanted);
  std::error_code ignored;
  const auto has = [&](const char* file) {
    return !hub.commit().empty() && fs::exists(hub.folder() / file, ignored);
  };
  if (!has(config_file) || !has(base_weights_file)) return {};
  // Another program may have fetched only the weights. A text model also needs its tokenizer, and
  // the tokenizer's settings, which say whether it is case-sensitive.
  if (read_config(hub.folder(), hub.name()).reads_text() &&
      !(hub.is_cached(tokenizer_config_file) &&
        (has(tokenizer_file) || (has(vocabulary_file) && hub.is_cached(tokenizer_file) &&
                                 hub.is_cached(added_tokens_file)))))
    return {};
  return Source{hub.folder(), hub.name(), hub.commit()};
}

Source download(const std::string& wanted, const Monitor& monitor) {
  if (auto folder = as_folder(wanted)) return *folder;
  HubModel hub(wanted);
  hub.download(config_file, monitor);
  if (read_config(hub.folder(), hub.name()).reads_text()) {
    hub.download(tokenizer_config_file, monitor);
    const bool has_tokenizer = hub.download(tokenizer_file, monitor);
    if (!has_tokenizer) hub.download(added_tokens_file, monitor);
    if (!hub.download(vocabulary_file, monitor) && !has_tokenizer)
      refuse_key("model.pretrained", "{} has neither {} nor {}", hub.name(), vocabulary_file,
                 tokenizer_file);
  }
  if (!hub.download(base_weights_file, monitor))
    refuse_key("model.pretrained",
               "{} has no {}, and a pickle is never read, since it can run code", hub.name(),
               base_weights_file);
  hub.save_ref();
  return {hub.folder(), hub.name(), hub.commit()};
}

const std::vector<KnownModel>& known_models() {
  static const std::vector<KnownModel> all{
      {"sentence-transformers/all-MiniLM-L6-v2", "A small BERT for English; the one for a CPU.", 91,
       true},
      {"distilbert/distilbert-base-uncased", "A BERT of six wide blocks, for English.", 268, true},
      {"google-bert/bert-base-cased", "BERT with twelve blocks, for English with its capitals.",
       436, true},
      {"timm/resnet18.a1_in1k", "ResNet-18, trained on ImageNet.", 47, false},
      {"timm/resnet50.a1_in1k", "ResNet-50, trained on ImageNet.", 102, false}};
  return all;
}

}  // namespace noisefloor::pretrained
