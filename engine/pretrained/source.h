#pragma once

#include <optional>
#include <vector>

#include "engine/base/files.h"

// Where a pretrained model's files are. model.pretrained is a folder if it is absolute or starts
// with a full stop, and otherwise a name on the hub.
namespace noisefloor::pretrained {

inline constexpr const char* config_file = "config.json";
inline constexpr const char* base_weights_file = "model.safetensors";
inline constexpr const char* vocabulary_file = "vocab.txt";
inline constexpr const char* added_tokens_file = "added_tokens.json";
inline constexpr const char* tokenizer_file = "tokenizer.json";
inline constexpr const char* tokenizer_config_file = "tokenizer_config.json";

/// The key of the refusal of a model that has to be downloaded first.
inline constexpr const char* needs_download_key = "model.download";

struct Source {
  fs::path folder;
  std::string name;    ///< The hub's, or the folder's own without its path.
  std::string commit;  ///< Empty for a folder.

  /// What leads to these very files again.
  std::string pinned() const { return commit.empty() ? folder.string() : name + '@' + commit; }
};

/// Asks no server. Empty for a hub model that the cache lacks a part of.
std::optional<Source> find_source(const std::string& wanted);

/// Asks the hub for the revision, checks what the cache has of it, and fetches the rest. An
/// architecture that is not supported is refused before its weights are fetched.
Source download(const std::string& wanted, const Monitor& monitor = unmonitored);

struct KnownModel {
  std::string name;
  std::string summary;
  int megabytes;
  bool reads_text;
};

/// The models that the window offers.
const std::vector<KnownModel>& known_models();

}  // namespace noisefloor::pretrained
