#pragma once

#include <map>
#include <string>

#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>

namespace noisefloor::testing {

using namespace std::string_literals;
using Entries = std::map<std::string, std::string>;

inline std::string npy(const std::string& descr, const std::string& shape, std::string_view data,
                       bool fortran = false) {
  const std::string header = fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': {}, }}\n",
                                         descr, fortran ? "True" : "False", shape);
  return "\x93NUMPY\1\0"s + static_cast<char>(header.size()) + '\0' + header + std::string(data);
}

/// `format` is libarchive's name for it, such as "zip" or "ustar".
inline std::string archive_of(const Entries& entries, const char* format) {
  std::string bytes;
  archive* writer = archive_write_new();
  archive_write_set_format_by_name(writer, format);
  archive_write_set_bytes_per_block(writer, 0);
  const auto append = [](archive*, void* to, const void* from, std::size_t count) {
    static_cast<std::string*>(to)->append(static_cast<const char*>(from), count);
    return static_cast<la_ssize_t>(count);
  };
  archive_write_open(writer, &bytes, nullptr, append, nullptr);
  for (const auto& [name, content] : entries) {
    archive_entry* entry = archive_entry_new();
    archive_entry_set_pathname(entry, name.c_str());
    archive_entry_set_filetype(entry, AE_IFREG);
    archive_entry_set_size(entry, std::ssize(content));
    archive_write_header(writer, entry);
    archive_write_data(writer, content.data(), content.size());
    archive_entry_free(entry);
  }
  archive_write_free(writer);
  return bytes;
}

}  // namespace noisefloor::testing
