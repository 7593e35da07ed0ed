#pragma once

#include "engine/base/files.h"
#include "engine/base/json.h"

namespace noisefloor {

inline constexpr std::size_t max_folder_files = 5'000'000;

inline bool is_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

/// A folder's entries by name, less those that are hidden or that systems and authors leave beside
/// data, such as Thumbs.db and README.
std::vector<fs::path> visible_entries(const fs::path& folder);

/// The files in a folder and in the folders under it, by name.
std::vector<fs::path> files_under(const fs::path& folder, const Monitor& monitor);

/// A folder that has a folder for each class.
struct ClassListing {
  struct File {
    fs::path path;
    std::string label;
    std::string folder;  ///< The sub-folder of the class's folder that holds the file, if any.

    /// The id of the file's person. `grouping` comes from file_grouping.
    std::string person(const std::string& grouping, const std::string& encoding) const;
  };

  std::vector<File> files;
  std::vector<fs::path> loose;  ///< In no class's folder.

  /// Says that the loose files are left out, if there are any.
  std::string notice() const;

  /// Asks whether the folders inside the classes are persons, if there are any.
  std::string person_question() const;
};

ClassListing list_classes(const fs::path& folder, const std::string& encoding,
                          const Monitor& monitor);

/// What data.person says of a folder of files: "folder" for a folder for each person inside each
/// class's, "prefix" for file names that start with the person and an underscore, or nothing.
std::string file_grouping(const Json& person);

}  // namespace noisefloor
