#include "engine/base/archive.h"

#include <archive.h>
#include <archive_entry.h>

#include "engine/base/system.h"
#include "engine/base/text.h"

namespace noisefloor {

ArchiveReader::ArchiveReader(const fs::path& path)
    : ByteStream(path), archive_(archive_read_new(), &archive_read_free) {
  archive_read_support_filter_gzip(archive_.get());
  archive_read_support_format_zip(archive_.get());
  archive_read_support_format_tar(archive_.get());
  if (archive_read_open_filename(archive_.get(), path.string().c_str(), 1 << 16) != ARCHIVE_OK)
    refuse_damage();
}

void ArchiveReader::refuse_damage() const {
  const char* reason = archive_error_string(archive_.get());
  refuse("the archive is cut short or damaged{}{}", reason != nullptr ? ": " : "",
         printable(trimmed(reason != nullptr ? reason : "")));
}

std::optional<std::string> ArchiveReader::next_file() {
  archive_entry* entry = nullptr;
  int status = 0;
  std::string name;
  platform::with_utf8_locale([&] {
    do {
      status = archive_read_next_header(archive_.get(), &entry);
    } while (status == ARCHIVE_OK && archive_entry_filetype(entry) != AE_IFREG);
    const char* text =
        status == ARCHIVE_OK || status == ARCHIVE_WARN ? archive_entry_pathname(entry) : nullptr;
    if (text != nullptr) name = text;
  });
  if (status == ARCHIVE_EOF) return {};
  if (status < ARCHIVE_WARN) refuse_damage();
  if (archive_entry_is_encrypted(entry) != 0)
    refuse("the archive is protected by a password; unpack it first");
  return name;
}

std::size_t ArchiveReader::read_some(char* bytes, std::size_t most) {
  const la_ssize_t count = archive_read_data(archive_.get(), bytes, most);
  if (count < 0) refuse_damage();
  return count;
}

std::int64_t ArchiveReader::consumed() const { return archive_filter_bytes(archive_.get(), -1); }

std::vector<std::string> files_in_archive(const fs::path& path) {
  std::vector<std::string> names;
  for (ArchiveReader reader(path); const auto name = reader.next_file();) names.push_back(*name);
  return names;
}

std::unique_ptr<ByteStream> open_in_archive(const fs::path& path, const std::string& name) {
  auto reader = std::make_unique<ArchiveReader>(path);
  while (const auto found = reader->next_file()) {
    if (lower_case(*found) == lower_case(name)) return reader;
  }
  refuse("it lacks its part {}", in_quotes(name));
}

}  // namespace noisefloor
