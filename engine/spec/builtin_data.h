#pragma once

#include <vector>

#include "engine/base/files.h"

// The named data sets: those that come with Noisefloor, and those that it downloads on request.
namespace noisefloor {

struct RemoteFile {
  std::string name;
  std::int64_t bytes = 0;
  std::string sha256;
  /// Whether `sha256` is of the gunzipped content, which is the same however a copy was compressed.
  bool is_of_content = true;
};

struct BuiltinData {
  std::string name;
  std::string credit;
  std::string file;  ///< Under the resource folder's data/; empty for a set that is downloaded.
  std::vector<std::string> class_names;
  std::string address;  ///< The folder that serves `remote`.
  std::vector<RemoteFile> remote;
  std::vector<std::string> usual_folders;  ///< Where other programs keep it, under their caches.

  std::int64_t download_bytes() const;
  std::int64_t download_megabytes() const { return (download_bytes() + 999'999) / 1'000'000; }
};

const std::vector<BuiltinData>& builtin_data();
const BuiltinData& find_builtin(const std::string& name);

}  // namespace noisefloor
