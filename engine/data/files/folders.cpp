#include "engine/data/files/folders.h"

#include <algorithm>

#include "engine/base/encoding.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"

namespace noisefloor {
namespace {

constexpr int max_depth = 8;

bool is_ignored_file(const fs::path& path) {
  const std::string name = lower_case(path.filename().string());
  const std::string stem = lower_case(path.stem().string());
  return name.starts_with('.') || name.starts_with("~$") || name == "__macosx" ||
         name == "thumbs.db" || name == "desktop.ini" || stem == "readme" || name == "license" ||
         name == "license.txt";
}

void add_files(const fs::path& folder, int depth, const Monitor& monitor,
               std::vector<fs::path>& files) {
  // The limit also stops a symbolic link that leads back to its own folder.
  if (depth > max_depth)
    refuse("its folders are nested more than {} deep, as in {}", max_depth, folder.string());
  monitor("Listing files", 0);
  for (fs::path& entry : visible_entries(folder)) {
    if (is_folder(entry)) {
      add_files(entry, depth + 1, monitor, files);
    } else {
      files.push_back(std::move(entry));
    }
    if (files.size() > max_folder_files)
      refuse("it has over {} files", format_count(max_folder_files));
  }
}

}  // namespace

std::vector<fs::path> visible_entries(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(folder, error)) {
    if (!is_ignored_file(entry.path())) entries.push_back(entry.path());
  }
  if (error) refuse("the folder {} cannot be read: {}", folder.string(), error.message());
  std::ranges::sort(entries, {}, &fs::path::native);
  return entries;
}

std::vector<fs::path> files_under(const fs::path& folder, const Monitor& monitor) {
  std::vector<fs::path> files;
  add_files(folder, 1, monitor, files);
  return files;
}

std::string ClassListing::notice() const {
  if (loose.empty()) return {};
  return fmt::format("Left out as in no class's folder: {}, such as {}.",
                     counted(std::ssize(loose), "file"), in_quotes(loose[0].filename().string()));
}

ClassListing list_classes(const fs::path& folder, const std::string& encoding,
                          const Monitor& monitor) {
  ClassListing listing;
  for (const fs::path& entry : visible_entries(folder)) {
    if (!is_folder(entry)) {
      listing.loose.push_back(entry);
      continue;
    }
    const std::string label = composed(name_as_utf8(entry.filename().string(), encoding));
    for (fs::path& file : files_under(entry, monitor)) {
      const fs::path inner = file.lexically_relative(entry).parent_path();
      listing.files.push_back(
          {std::move(file), label, inner.empty() ? "" : inner.begin()->string()});
    }
  }
  return listing;
}

std::string ClassListing::File::person(const std::string& grouping,
                                       const std::string& encoding) const {
  if (grouping == "folder" && !folder.empty()) return name_as_utf8(folder, encoding);
  const std::string name = name_as_utf8(path.stem().string(), encoding);
  return grouping == "folder" ? label + '/' + name : name.substr(0, name.find('_', 1));
}

std::string ClassListing::person_question() const {
  const auto shared = std::ranges::adjacent_find(files, [](const File& a, const File& b) {
    return !a.folder.empty() && a.folder == b.folder;
  });
  if (shared == files.end()) return {};
  return fmt::format(
      "The classes have folders inside them, such as {}. If each is one person's, set data.person "
      "to \"folder\"; set it to false if each file is a different person's.",
      in_quotes(shared->folder));
}

std::string file_grouping(const Json& person) {
  if (person.is_null() || person == false) return {};
  if (person == "folder" || person == "prefix") return person;
  refuse_key("data.person",
             R"(for a folder of files, data.person must be "folder", "prefix" or false, but is {})",
             describe(person));
}

}  // namespace noisefloor
