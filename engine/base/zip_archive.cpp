#include "engine/base/zip_archive.h"

#include <zip.h>

#include "engine/base/text.h"

namespace noisefloor {
namespace {

class EntryStream : public ByteStream {
 public:
  EntryStream(zip_file_t* file, std::int64_t stored, std::uint64_t size)
      : file_(file, &zip_fclose), stored_(stored), size_(size) {}

 private:
  std::size_t read_some(char* bytes, std::size_t most) override {
    const zip_int64_t got = zip_fread(file_.get(), bytes, most);
    if (got < 0) refuse("it is damaged: {}", zip_file_strerror(file_.get()));
    read_ += got;
    if (read_ > size_) refuse("it is longer than the archive says");
    return got;
  }
  std::int64_t stored() const override { return stored_; }
  // libzip does not tell, so this goes by the share that has come out.
  std::int64_t consumed() const override {
    return static_cast<std::int64_t>(static_cast<double>(stored_) * static_cast<double>(read_) /
                                     static_cast<double>(size_ + 1));
  }

  std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file_;
  std::int64_t stored_;
  std::uint64_t size_;
  std::uint64_t read_ = 0;
};

}  // namespace

ZipArchive::ZipArchive(const fs::path& path) {
  check_is_file(path);
  zip_t* opened = zip_open(path.string().c_str(), ZIP_RDONLY, nullptr);
  if (opened == nullptr && read_start(path, 2) == "PK" && path.extension() == ".gz") {
    // A zip archive is read from its end, so a gzipped one has to be in memory.
    auto bytes = std::make_shared<std::string>(read_file(path, 1 << 30));
    zip_source_t* source = zip_source_buffer_create(bytes->data(), bytes->size(), 0, nullptr);
    opened = source != nullptr ? zip_open_from_source(source, ZIP_RDONLY, nullptr) : nullptr;
    if (opened == nullptr) zip_source_free(source);
    if (opened != nullptr) archive_.reset(opened, [bytes](zip_t* held) { zip_discard(held); });
  } else if (opened != nullptr) {
    archive_.reset(opened, &zip_discard);
  }
  if (!archive_) refuse("it is not a whole archive; it may be cut short or damaged");
  bytes_ = static_cast<std::int64_t>(fs::file_size(path));
}

std::vector<std::string> ZipArchive::names() const {
  std::vector<std::string> names;
  for (zip_int64_t i = 0; i < zip_get_num_entries(archive_.get(), 0); ++i) {
    if (const char* name = zip_get_name(archive_.get(), i, 0)) names.emplace_back(name);
  }
  return names;
}

bool ZipArchive::has(const std::string& name) const {
  return zip_name_locate(archive_.get(), name.c_str(), ZIP_FL_NOCASE) >= 0;
}

std::unique_ptr<ByteStream> ZipArchive::open(const std::string& name) const {
  zip_stat_t status;
  if (zip_stat(archive_.get(), name.c_str(), ZIP_FL_NOCASE, &status) != 0)
    refuse("it lacks its part {}", in_quotes(name));
  if (std::cmp_greater(status.size, max_file_bytes))
    refuse("its part {} is past the limit of {} MB", in_quotes(name), max_file_bytes >> 20);
  zip_file_t* file = zip_fopen_index(archive_.get(), status.index, 0);
  if (file == nullptr) refuse("it cannot be opened: {}", zip_strerror(archive_.get()));
  const auto stored = static_cast<std::int64_t>(std::min<std::uint64_t>(status.comp_size, bytes_));
  return std::make_unique<EntryStream>(file, stored, status.size);
}

}  // namespace noisefloor
