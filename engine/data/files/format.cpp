#include "engine/data/files/format.h"

#include <regex>
#include <set>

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

/// The format of a file that starts with the signature of a binary format for tables.
std::optional<Format> format_by_signature(std::string_view start) {
  using Signature = std::pair<std::string_view, Format>;
  constexpr auto signatures =
      std::to_array<Signature>({{"PAR1\x15", Format::parquet},
                                {"PARE\x15", Format::parquet},
                                {"ARROW1\0"sv, Format::arrow},
                                {"\xFF\xFF\xFF\xFF", Format::arrow},
                                {"\xD0\xCF\x11\xE0", Format::xls},
                                {"SQLite format 3\0"sv, Format::sqlite},
                                {"$FL2", Format::spss},
                                {"$FL3", Format::spss},
                                {"<stata_dta>", Format::stata},
                                {"HEADER RECORD*******LIB", Format::sas_transport},
                                {"\0\0\0\0\0\0\0\0\0\0\0\0\xC2\xEA\x81\x60"sv, Format::sas}});
  for (const auto& [signature, format] : signatures) {
    if (start.starts_with(signature)) return format;
  }
  if (start.starts_with("PAR1") && start.find('\0') != std::string_view::npos)
    return Format::parquet;
  // Before Stata 13: the release, the byte order, and a 1.
  if (start.size() > 3 && start[0] >= 102 && start[0] <= 115 && start[1] >= 0 && start[1] <= 2 &&
      start[2] == 1)
    return Format::stata;
  return {};
}

/// Files that Spark and other writers leave beside a table's parts.
bool is_beside_parts(const fs::path& path) {
  return path.filename().string().starts_with('_') || path.extension() == ".json" ||
         path.extension() == ".crc";
}

std::optional<Format> format_of_part(const fs::path& path) {
  std::error_code ignored;
  const auto format =
      fs::is_regular_file(path, ignored) ? format_by_signature(read_start(path, 64)) : std::nullopt;
  return format == Format::parquet || format == Format::arrow ? format : std::nullopt;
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
    if (!is_folder(entry) || entry.filename().string().starts_with('_')) continue;
    files = files_under(entry, unmonitored);
    if (!files.empty()) break;
  }
  files.resize(std::min<std::size_t>(files.size(), 20));
  if (std::ranges::any_of(files, is_image_file)) return Format::image_folder;
  if (const auto part = std::ranges::find_if_not(files, is_beside_parts); part != files.end()) {
    if (const auto format = format_of_part(*part)) return *format;
  }
  if (const auto table = std::ranges::find_if(files, is_named_as_table);
      table != files.end() && !has_classes)
    refuse_key(
        "data.sheet",
        "it holds several files of data, such as {}; open one of them, or name it in data.sheet",
        printable(table->filename().string()));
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
  if (has("xl/workbook.xml") || has("_rels/workbook.xml.rels")) return Format::xlsx;
  if (has("xl/workbook.bin")) refuse("it is a binary workbook (.xlsb); save it as .xlsx or CSV");
  if (std::ranges::count(names, "content.xml") > 0) return Format::ods;
  const auto is_loose_array = [](const std::string& name) {
    return name.ends_with(".npy") && name.find('/') == std::string::npos;
  };
  return std::ranges::any_of(names, is_loose_array) ? Format::numpy : Format::zip;
}

/// The one entry whose name has the word that `pattern` matches.
fs::path entry_named(const std::vector<fs::path>& entries, const char* pattern) {
  const std::regex word(fmt::format(
      R"((.*[-_ .])?({})([-_ ]?(set|data|images|files|split))?(-0+-of-0+1[-\w]*)?(\.\w+)?)",
      pattern));
  const auto matches = [&](const fs::path& entry) {
    return std::regex_match(name_of(entry), word);
  };
  return std::ranges::count_if(entries, matches) == 1 ? *std::ranges::find_if(entries, matches)
                                                      : fs::path();
}

}  // namespace

std::string_view format_name(Format format) {
  constexpr std::array names{"Parquet", "Arrow", "SPSS", "Stata", "SAS", "SAS transport"};
  const bool is_named = format >= Format::parquet && format <= Format::sas_transport;
  return is_named ? names.at(static_cast<int>(format) - static_cast<int>(Format::parquet)) : "";
}

bool is_named_as_table(const fs::path& path) {
  constexpr std::array endings{".csv",     ".tsv",     ".data", ".json", ".jsonl",    ".ndjson",
                               ".xlsx",    ".xlsm",    ".xls",  ".ods",  ".parquet",  ".arrow",
                               ".feather", ".sav",     ".zsav", ".dta",  ".sas7bdat", ".xpt",
                               ".sqlite",  ".sqlite3", ".db",   ".npz"};
  return std::ranges::count(endings, fs::path(name_of(path)).extension().string()) > 0 &&
         !is_folder(path);
}

std::vector<fs::path> parts_under(const fs::path& folder, const Monitor& monitor) {
  if (is_folder(folder / "_delta_log") || is_folder(folder / "metadata"))
    refuse(
        "it is a Delta or an Iceberg table, whose folder keeps deleted rows too; export it as "
        "plain Parquet");
  std::vector<fs::path> files = files_under(folder, monitor);
  std::erase_if(files, [&](const fs::path& file) {
    return std::ranges::any_of(file.lexically_relative(folder), is_beside_parts);
  });
  const std::regex split("(train|test|val|valid|validation)[-_./].*");
  std::set<std::string> splits;
  for (const fs::path& file : files) {
    const std::string name = file.lexically_relative(folder).generic_string();
    if (!format_of_part(file))
      refuse("{} lies among the table's parts, but is not one; move it away", in_quotes(name));
    if (std::smatch match; name.size() < 300 && std::regex_match(name, match, split))
      splits.insert(match[1]);
  }
  if (splits.size() > 1)
    refuse("it has the parts of several splits ({}); put each split in a folder of its name",
           joined({splits.begin(), splits.end()}));
  return files;
}

bool is_image_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) && starts_as_image(read_start(path, 4));
}

Format format_of(const fs::path& path) {
  if (is_folder(path)) return format_of_folder(path);
  std::string start = read_start(path, 512);
  if (start.empty()) refuse("it is empty");
  if (const auto format = format_by_signature(start)) return *format;
  if (start.starts_with("\0\0\0\0\0\0\0\0\0\0\0\0\xC2\xEA\x81\x63"sv))
    refuse("it is a SAS catalog of value labels; open the .sas7bdat file that lies beside it");
  if (start.starts_with("FEA1"))
    refuse("it is in version 1 of Feather; save it as Parquet, or with a later version");
  if (start.starts_with("PARE") && start.find('\0') != std::string::npos)
    refuse("it is an encrypted Parquet file; save it without encryption");
  if (start.find("ASCII SPSS PORT FILE") == 40)
    refuse("it is in SPSS's portable format; save it as .sav");
  if (start.starts_with("**COMPRESSED**"))
    refuse("it was written by SAS's PROC CPORT; save it as .sas7bdat or with the XPORT engine");
  if (name_of(path).ends_with(".bin") || (start.size() > 262 && start.substr(257, 5) == "ustar"))
    return Format::cifar;
  if (start.starts_with("PK") && start.size() > 3 && start[2] < ' ') return format_of_archive(path);
  if (start.size() > 3 && start[0] == 0 && start[1] == 0) return Format::idx;
  if (start.starts_with("\x93NUMPY")) return Format::numpy;
  if (starts_as_image(start)) return Format::image;
  // Only its visible ASCII matters here, which is the same in every encoding.
  std::erase_if(start, [](char c) { return static_cast<signed char>(c) <= ' '; });
  if (start.starts_with("[{")) return Format::json_list;
  for (const char* markup : {"<?xml", "<html", "<!doctype", "<table"}) {
    if (lower_case(start).starts_with(markup))
      refuse(
          "it is a web page or XML, whatever its name; open it in a spreadsheet program, and save "
          "it as .xlsx or CSV");
  }
  return start.starts_with("{\"") || name_of(path).ends_with(".jsonl") ? Format::json_lines
                                                                       : Format::delimited;
}

DataSpec with_splits_found(DataSpec spec, std::vector<Remark>& remarks) {
  const auto unwrap = [&](fs::path& path) {
    for (int depth = 0; depth < 3 && is_folder(path); ++depth) {
      if (std::error_code ignored;
          !spec.sheet.empty() && fs::is_regular_file(path / spec.sheet, ignored)) {
        path /= std::exchange(spec.sheet, {});
        return;
      }
      std::vector<fs::path> entries = visible_entries(path);
      if (entries.empty() || format_of_parts(entries)) return;
      // A table often comes with its documentation.
      if (entries.size() > 1 && entries.size() <= 20 &&
          std::ranges::count_if(entries, is_named_as_table) == 1 &&
          std::ranges::none_of(entries, is_folder) &&
          std::ranges::none_of(entries, is_image_file)) {
        std::erase_if(entries, std::not_fn(is_named_as_table));
        remarks.push_back({fmt::format("Of the files there, only {} is read.",
                                       in_quotes(entries[0].filename().string()))});
      }
      // A folder such as year=2020 gives its table a column.
      if (entries.size() != 1 ||
          (is_folder(entries[0]) && entries[0].filename().string().find('=') != std::string::npos))
        return;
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
