#include "engine/data/files/format.h"

#include <regex>

#include "engine/base/archive.h"
#include "engine/base/text.h"
#include "engine/data/files/folders.h"

namespace noisefloor {
namespace {

using namespace std::string_view_literals;

std::string name_of(const fs::path& path) {
  return lower_case((path.extension() == ".gz" ? path.stem() : path.filename()).string());
}

bool starts_as_image(std::string_view start) {
  return start.starts_with("\x89PNG") || start.starts_with("\xFF\xD8\xFF");
}

/// The format of a folder whose files together are one set of arrays.
std::optional<Format> format_of_parts(const std::vector<fs::path>& entries) {
  for (const fs::path& entry : entries) {
    const std::string name = name_of(entry);
    if (name.find("idx") != std::string::npos && name.ends_with("ubyte")) return Format::idx;
    if (name.find("_batch") != std::string::npos && name.ends_with(".bin")) return Format::cifar;
    if (name.ends_with(".npy")) return Format::numpy;
  }
  return {};
}

bool is_named_as_table(const fs::path& path) {
  const fs::path ending = fs::path(name_of(path)).extension();
  return ending == ".csv" || ending == ".tsv" || ending == ".xlsx" || ending == ".jsonl" ||
         ending == ".npz";
}

bool is_other_picture(const fs::path& path) {
  constexpr std::array endings{".bmp", ".gif", ".heic", ".tif", ".tiff", ".webp"};
  return std::ranges::count(endings, lower_case(path.extension().string())) > 0;
}

Format format_of_folder(const fs::path& folder) {
  const std::vector<fs::path> entries = visible_entries(folder);
  if (entries.empty()) refuse("the folder is empty");
  if (const auto format = format_of_parts(entries)) return *format;
  const bool has_classes = std::ranges::any_of(entries, is_folder);
  std::vector<fs::path> files = entries;
  for (const fs::path& entry : entries) {
    if (!is_folder(entry)) continue;
    files = files_under(entry, unmonitored);
    if (!files.empty()) break;
  }
  files.resize(std::min<std::size_t>(files.size(), 20));
  if (std::ranges::any_of(files, is_image_file)) return Format::image_folder;
  if (const auto table = std::ranges::find_if(files, is_named_as_table);
      table != files.end() && !has_classes)
    refuse("the folder holds several files of data, such as {}; open one of them",
           table->filename().string());
  for (const fs::path& file : files) {
    if (is_other_picture(file))
      refuse("it holds pictures such as {}; convert them to PNG or JPEG",
             in_quotes(file.filename().string()));
  }
  return Format::text_folder;
}

Format format_of_archive(const fs::path& path) {
  const std::vector<std::string> names = files_in_archive(path);
  const auto has = [&](std::string_view ending) {
    return std::ranges::any_of(
        names, [&](const auto& name) { return lower_case(name).ends_with(ending); });
  };
  if (has("xl/workbook.xml")) return Format::workbook;
  if (has(".npy")) return Format::numpy;
  if (has("xl/workbook.bin") || has("content.xml"))
    refuse("it is a spreadsheet, but not an .xlsx one; save it as .xlsx or CSV");
  refuse("it is a zip archive, and neither a workbook nor an .npz file; unpack it first");
}

/// The one entry whose name has the word that `pattern` matches.
fs::path entry_named(const std::vector<fs::path>& entries, const char* pattern) {
  const std::regex word(
      fmt::format(R"((.*[-_ .])?({})([-_ ]?(set|data|images|files|split))?(\.\w+)?)", pattern));
  const auto matches = [&](const fs::path& entry) {
    return std::regex_match(name_of(entry), word);
  };
  return std::ranges::count_if(entries, matches) == 1 ? *std::ranges::find_if(entries, matches)
                                                      : fs::path();
}

}  // namespace

bool is_image_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) && starts_as_image(read_start(path, 4));
}

Format format_of(const fs::path& path) {
  if (is_folder(path)) return format_of_folder(path);
  std::string start = read_start(path, 512);
  if (start.empty()) refuse("it is empty");
  if (name_of(path).ends_with(".bin") || (start.size() > 262 && start.substr(257, 5) == "ustar"))
    return Format::cifar;
  if (start.starts_with("PK") && start.size() > 3 && start[2] < ' ') return format_of_archive(path);
  if (start.size() > 3 && start[0] == 0 && start[1] == 0) return Format::idx;
  if (start.starts_with("\x93NUMPY")) return Format::numpy;
  if (starts_as_image(start)) return Format::image;
  if (start.starts_with("\xD0\xCF\x11\xE0"sv))
    refuse("it is an old or a password-protected Excel file; save it as plain .xlsx or CSV");
  if (start.starts_with("PAR1")) refuse("it is a Parquet file; save it as CSV");
  // Only its visible ASCII matters here, which is the same in every encoding.
  std::erase_if(start, [](char c) { return static_cast<signed char>(c) <= ' '; });
  if (start.starts_with("[{"))
    refuse("it is one JSON list; save it as JSON Lines, with an object on each line");
  return start.starts_with("{\"") || name_of(path).ends_with(".jsonl") ? Format::json_lines
                                                                       : Format::delimited;
}

DataSpec with_splits_found(DataSpec spec, std::vector<Remark>& remarks) {
  const auto unwrap = [](fs::path& path) {
    for (int depth = 0; depth < 3 && is_folder(path); ++depth) {
      const std::vector<fs::path> entries = visible_entries(path);
      if (entries.size() != 1 || format_of_parts(entries)) return;
      path = entries[0];
    }
  };
  unwrap(spec.train);
  const std::vector<fs::path> entries =
      is_folder(spec.train) ? visible_entries(spec.train) : std::vector<fs::path>();
  if (!entries.empty() && entries.size() <= 20 && !format_of_parts(entries)) {
    const fs::path train = entry_named(entries, "train|training");
    fs::path test = entry_named(entries, "test|testing");
    if (test.empty()) test = entry_named(entries, "val|valid|validation|dev|eval");
    // "train" alone may be a class, beside "car" and "boat".
    if (!train.empty() && !test.empty()) {
      spec.train = train;
      if (spec.test.empty() && spec.holds_out()) spec.test = test;
      std::vector<std::string> others;
      for (const fs::path& entry : entries) {
        if (entry != train && entry != spec.test)
          others.push_back(in_quotes(entry.filename().string()));
      }
      if (!others.empty())
        remarks.push_back({fmt::format("Left out of the folder: {}.", joined(others))});
    }
  }
  unwrap(spec.train);
  unwrap(spec.test);
  return spec;
}

}  // namespace noisefloor
