#include "engine/zoo/pretrained/source.h"

#include <set>

#include "engine/base/text.h"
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

std::vector<std::string> weight_files(const fs::path& folder) {
  constexpr std::size_t most_shards = 1000;
  const fs::path index = folder / shard_index_file;
  std::error_code ignored;
  if (fs::exists(folder / base_weights_file, ignored) || !fs::exists(index, ignored))
    return {base_weights_file};
  return in_file(index, [&] {
    const Json json = parse_json(read_file(index, 16 << 20));
    std::set<std::string> shards;
    for (const Json& shard : json.is_object() ? json.value("weight_map", Json()) : Json()) {
      if (!shard.is_string() || !is_plain_name(shard.get_ref<const std::string&>()))
        refuse_key("model.pretrained", "its weight_map has {}, where a file's name should be",
                   describe(shard));
      shards.insert(shard.get<std::string>());
    }
    if (shards.empty() || shards.size() > most_shards)
      refuse_key("model.pretrained", "its weight_map must name 1 to {} files", most_shards);
    return std::vector(shards.begin(), shards.end());
  });
}

std::optional<Source> find_source(const std::string& wanted) {
  if (auto folder = as_folder(wanted)) return folder;
  const HubModel hub(wanted);
  std::error_code ignored;
  const auto has = [&](const std::string& file) {
    return !hub.commit().empty() && fs::exists(hub.folder() / file, ignored);
  };
  if (!has(config_file) || !std::ranges::all_of(weight_files(hub.folder()), has)) return {};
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
  if (!hub.download(base_weights_file, monitor)) {
    if (!hub.download(shard_index_file, monitor)) {
      refuse_key(
          "model.pretrained",
          "{} has no {}, and a pickle is never read, since it can run code. If a pull request "
          "converts it, name that as {}@refs/pr/N",
          hub.name(), base_weights_file, hub.name());
    }
    for (const std::string& shard : weight_files(hub.folder())) {
      if (!hub.download(shard, monitor))
        refuse_key("model.pretrained", "{} lacks {}, which its {} lists", hub.name(), shard,
                   shard_index_file);
    }
  }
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
