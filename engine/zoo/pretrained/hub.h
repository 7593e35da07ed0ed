#pragma once

#include "engine/base/fetch.h"

namespace noisefloor::pretrained {

/// Only text that passes this may become a part of a path or an address.
bool is_plain_name(std::string_view text);

/// A model on huggingface.co, or at $HF_ENDPOINT, and its place in the cache that the hub's own
/// clients use: $HF_HUB_CACHE, or hub/ in $HF_HOME.
class HubModel {
 public:
  /// From "owner/name" or "owner/name@revision". Refuses anything else.
  explicit HubModel(const std::string& wanted);

  const std::string& name() const { return name_; }
  /// The revision's commit, or empty if it is unknown. It comes from the cache until a download.
  const std::string& commit() const { return commit_; }
  /// The folder with the files of that commit.
  fs::path folder() const { return root_ / "snapshots" / commit_; }

  /// Whether the cache has `file`, or knows that the model has none.
  bool is_cached(const std::string& file) const;

  /// Downloads `file` into the folder; false if the model has none. A download that is
  /// cancelled or broken goes on from there the next time. The first call resolves the revision
  /// anew.
  bool download(const std::string& file, const Monitor& monitor);
  /// Records in the cache which commit the revision names. Call it once all the files are there.
  void save_ref() const;

 private:
  Request request(const std::string& file, const char* timeout_variable) const;
  [[noreturn]] void refuse_access(const Reply& reply, const std::string& file) const;
  void download_blob(const std::string& file, const fs::path& blob, double bytes,
                     const Monitor& monitor) const;

  std::string name_;
  std::string revision_;
  std::string commit_;
  bool is_resolved_ = false;
  fs::path root_;
};

}  // namespace noisefloor::pretrained
