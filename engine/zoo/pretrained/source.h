#pragma once

#include <optional>
#include <vector>

#include "engine/base/files.h"

// Where a pretrained model's files are. model.pretrained is a folder if it is absolute or starts
// with a full stop, and otherwise a name on the hub.
namespace noisefloor::pretrained {

inline constexpr const char* config_file = "config.json";
inline constexpr const char* base_weights_file = "model.safetensors";
inline constexpr const char* shard_index_file = "model.safetensors.index.json";

/// The InputError key that says a model has to be downloaded first.
inline constexpr const char* needs_download_key = "model.download";

struct Source {
  fs::path folder;
  std::string name;    ///< The name on the hub, or the folder's name without its path.
  std::string commit;  ///< Empty for a folder.

  /// A value for model.pretrained that finds exactly these files again.
  std::string pinned() const { return commit.empty() ? folder.string() : name + '@' + commit; }
};

/// The names of the files with the weights: model.safetensors, or the shards that its index lists.
std::vector<std::string> weight_files(const fs::path& folder);

/// Looks only on this machine. Empty for a hub model that is not fully in the cache.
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
