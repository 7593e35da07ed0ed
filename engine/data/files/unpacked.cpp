#include "engine/data/files/unpacked.h"

#include <fstream>
#include <random>

#include "engine/base/archive.h"
#include "engine/base/record_files.h"
#include "engine/base/text.h"
#include "engine/data/files/folders.h"
#include "engine/data/files/format.h"

namespace noisefloor {
namespace {

void copy_out(ByteStream& bytes, const fs::path& target, const Monitor& monitor) {
  std::error_code ignored;
  fs::create_directories(target.parent_path(), ignored);
  std::ofstream file(target, std::ios::binary);
  for (std::string block; file && bytes.append_to(block, 1 << 18) > 0; block.clear()) {
    file << block;
    monitor("Unpacking", bytes.fraction());
  }
  file.close();
  if (!file)
    refuse("its {} cannot be unpacked into {}; if that disk is full, set TMPDIR to another folder",
           in_quotes(target.filename().string()), fs::temp_directory_path().string());
}

void unzip(const fs::path& path, const fs::path& folder, const Monitor& monitor) {
  fs::create_directory(folder);
  std::size_t files = 0;
  for (ArchiveReader archive(path); auto name = archive.next_file();) {
    std::ranges::replace(*name, '\\', '/');
    const fs::path inner = fs::path(*name).lexically_normal();
    if (name->empty())
      refuse("one of its files has a name that cannot be decoded; unpack it first");
    if (inner.has_root_path() || *inner.begin() == "..")
      refuse("its file {} would lie outside the archive", in_quotes(*name));
    if (++files > max_folder_files) refuse("it has over {} files", format_count(max_folder_files));
    if (std::error_code ignored; fs::exists(folder / inner, ignored))
      refuse("it has two files named {}", in_quotes(*name));
    copy_out(archive, folder / inner, monitor);
  }
}

bool is_gzipped(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  return file.get() == 0x1F && file.get() == 0x8B;
}

}  // namespace

Unpacked::~Unpacked() {
  if (std::error_code ignored; !folder_.empty()) fs::remove_all(folder_, ignored);
}

fs::path Unpacked::new_place(const fs::path& original) {
  while (folder_.empty()) {
    const fs::path fresh = fs::temp_directory_path() /
                           fmt::format("{}{:08x}", temporary_prefix, std::random_device{}());
    if (!fs::create_directory(fresh)) continue;
    folder_ = fresh;
    fs::permissions(folder_, fs::perms::owner_all);
  }
  fs::path place = folder_ / std::to_string(originals_.size()) / original.filename();
  fs::create_directory(place.parent_path());
  originals_.emplace_back(place.string(), original.string());
  return place;
}

fs::path Unpacked::open(const fs::path& path, const Monitor& monitor) {
  if (path.empty() || is_folder(path)) return path;
  return in_file(path, [&] {
    const Format format = format_of(path);
    const bool needs_plain_file = format == Format::sqlite || !format_name(format).empty();
    if (format != Format::zip && !(needs_plain_file && is_gzipped(path))) return path;
    fs::path place = new_place(path);
    format == Format::zip ? unzip(path, place, monitor)
                          : copy_out(*open_file(path), place, monitor);
    return place;
  });
}

std::string Unpacked::in_users_paths(std::string message) const {
  for (const auto& [copy, original] : originals_) {
    for (std::size_t at = 0; (at = message.find(copy, at)) != std::string::npos;
         at += original.size())
      message.replace(at, copy.size(), original);
  }
  return message;
}

}  // namespace noisefloor
