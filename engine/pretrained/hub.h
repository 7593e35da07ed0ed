#pragma once

#include <optional>

#include "engine/base/fetch.h"

namespace noisefloor::pretrained {

/// A model on huggingface.co, or at $HF_ENDPOINT, and its place in the cache that the hub's own
/// clients use: $HF_HUB_CACHE, or hub/ in $HF_HOME.
class HubModel {
 public:
  /// From "owner/name" or "owner/name@revision". Refuses anything else.
  explicit HubModel(const std::string& wanted);

  const std::string& name() const { return name_; }
  /// What the revision stands for, by the cache until the hub is asked. Empty if that is not known.
  const std::string& commit() const { return commit_; }
  /// The folder with the files of that commit.
  fs::path folder() const { return root_ / "snapshots" / commit_; }

  /// Whether the cache has `file`, or knows that the model has none.
  bool is_settled(const std::string& file) const;

  /// Brings `file` into the folder, unless the model has none. A file that fails its checksum, or
  /// is cancelled, leaves nothing behind. The first call asks what the revision stands for now.
  bool download(const std::string& file, const Monitor& monitor);
  /// Notes the commit as the revision's, once all its files are in.
  void remember() const;

 private:
  Request request(const std::string& file, const char* timeout_variable) const;
  void download_blob(const std::string& file, const fs::path& blob, double bytes,
                     const Monitor& monitor) const;

  std::string name_;
  std::string revision_;
  std::string commit_;
  bool has_asked_ = false;
  fs::path root_;
};

}  // namespace noisefloor::pretrained
