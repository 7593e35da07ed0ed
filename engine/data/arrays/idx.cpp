#include <map>
#include <regex>

#include "engine/data/arrays/raw_array.h"
#include "engine/data/files/folders.h"

namespace noisefloor {
namespace {

/// The file of a folder that holds one part ("images" or "labels") of a split; empty if none does.
fs::path find_part(const fs::path& folder, std::string_view split, std::string_view part) {
  const std::regex pattern(fmt::format(R"((.*[-_])?({})[-_]{}[-_.]idx\d[-_.]\w+(\.gz)?)",
                                       split == "test" ? "test|t10k" : "train", part),
                           std::regex::icase);
  std::map<std::string, fs::path> found;  // A file and its gzipped copy count as one.
  for (const fs::path& entry : visible_entries(folder)) {
    const std::string name = entry.filename().string();
    if (!std::regex_match(name, pattern) || fs::is_directory(entry)) continue;
    found.emplace(name.ends_with(".gz") ? name.substr(0, name.size() - 3) : name, entry);
  }
  if (found.size() > 1) {
    refuse("{}: both {} and {} could be the {} {}; name the images file instead of the folder",
           folder.string(), found.begin()->first, found.rbegin()->first, split, part);
  }
  return found.empty() ? fs::path() : found.begin()->second;
}

fs::path labels_beside(const fs::path& images) {
  const std::string name = std::regex_replace(images.filename().string(),
                                              std::regex(R"(images([-_.])idx\d)"), "labels$1idx1");
  if (name == images.filename()) {
    refuse(
        "{}: an IDX file's labels are found by name, so it must be named like "
        "train-images-idx3-ubyte",
        images.string());
  }
  fs::path labels = images.parent_path() / name;
  if (fs::exists(labels)) return labels;
  const fs::path other = labels.extension() == ".gz" ? labels.parent_path() / labels.stem()
                                                     : fs::path(labels.string() + ".gz");
  return fs::exists(other) ? other : labels;
}

}  // namespace

Tensor read_idx(const fs::path& path, const Monitor& monitor) {
  return in_file(path, [&] {
    static const std::map<int, at::ScalarType> types{{0x08, at::kByte},  {0x09, at::kChar},
                                                     {0x0B, at::kShort}, {0x0C, at::kInt},
                                                     {0x0D, at::kFloat}, {0x0E, at::kDouble}};
    const RecordOrigin origin(path, "");
    const auto stream = open_file(path);
    std::string bytes = stream->read(4);
    const auto byte = [&](std::size_t at) { return static_cast<unsigned char>(bytes[at]); };
    if (bytes.size() < 4 || byte(0) != 0 || byte(1) != 0 || !types.contains(byte(2)) ||
        byte(3) == 0) {
      refuse("its first four bytes are not those of an IDX file");
    }
    const std::size_t start = 4 + 4 * byte(3);
    stream->append_to(bytes, start - 4);
    if (bytes.size() < start) refuse("it ends inside its header");
    Shape shape(byte(3));
    for (std::size_t at = 4; at < start; ++at)
      shape[at / 4 - 1] = shape[at / 4 - 1] << 8 | byte(at);
    return read_tensor(*stream, shape, types.at(byte(2)), true, monitor, origin);
  });
}

RawSplits read_idx_splits(const fs::path& path, bool needs_labels, const Monitor& monitor) {
  if (!fs::is_directory(path))
    return {{read_idx(path, monitor),
             needs_labels ? read_idx(labels_beside(path), monitor) : Tensor()}};
  const auto read = [&](std::string_view split, std::string_view part) {
    const fs::path file = find_part(path, split, part);
    if (file.empty()) {
      refuse("{}: the folder has no file named like {}-{}-idx{}-ubyte (gzipped or not)",
             path.string(), split == "test" ? "t10k" : "train", part, part == "images" ? 3 : 1);
    }
    return read_idx(file, monitor);
  };
  RawSplits splits{{read("train", "images"), read("train", "labels")}};
  if (!find_part(path, "test", "images").empty() || !find_part(path, "test", "labels").empty())
    splits.test = {read("test", "images"), read("test", "labels")};
  return splits;
}

}  // namespace noisefloor
