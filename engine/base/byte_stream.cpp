#include "engine/base/byte_stream.h"

#include <algorithm>
#include <cerrno>
#include <system_error>

#include <zlib.h>

namespace noisefloor {
namespace {

std::string system_reason() { return std::generic_category().message(errno); }

class FileStream : public ByteStream {
 public:
  explicit FileStream(const fs::path& path)
      : ByteStream(path), file_(gzopen(path.string().c_str(), "rbe"), &gzclose) {
    if (!file_) refuse("it cannot be opened: {}", system_reason());
    gzbuffer(file_.get(), 1 << 15);
  }

 private:
  std::size_t read_some(char* bytes, std::size_t most) override {
    const int got = gzread(file_.get(), bytes, static_cast<unsigned>(most));
    int status = Z_OK;
    gzerror(file_.get(), &status);
    if (status == Z_ERRNO) refuse("it cannot be read: {}", system_reason());
    if (status == Z_BUF_ERROR) refuse("its compressed data ends early; the file is cut short");
    if (status != Z_OK || got < 0) refuse("its compressed data is damaged");
    return got;
  }
  std::int64_t consumed() const override { return gzoffset(file_.get()); }

  std::unique_ptr<gzFile_s, decltype(&gzclose)> file_;
};

}  // namespace

ByteStream::ByteStream(const fs::path& path) {
  check_is_file(path);
  file_size_ = static_cast<std::int64_t>(fs::file_size(path));
}

std::size_t ByteStream::append_to(std::string& bytes, std::size_t count, const Monitor& monitor) {
  constexpr std::int64_t greatest_ratio = 300;
  const std::size_t start = bytes.size();
  const auto likely = static_cast<std::size_t>(file_size_) + 1;
  const std::size_t piece = std::clamp<std::size_t>(likely, 1 << 12, 1 << 22);
  if (count > piece) bytes.reserve(start + std::min(count, likely + piece));
  for (std::size_t got = 1; got > 0 && bytes.size() - start < count;) {
    const std::size_t filled = bytes.size();
    bytes.resize(filled + std::min(piece, count - (filled - start)));
    got = read_some(bytes.data() + filled, bytes.size() - filled);
    bytes.resize(filled + got);
    bytes_returned_ += static_cast<std::int64_t>(got);
    if (bytes_returned_ > max_bytes) refuse("it is past the limit of {} MB", max_bytes >> 20);
    if (bytes_returned_ > max_unchecked_bytes && bytes_returned_ / greatest_ratio > consumed()) {
      refuse("it expands to over {} MB and over {} times its size; if it is real, unpack it first",
             max_unchecked_bytes >> 20, greatest_ratio);
    }
    monitor("Reading", fraction());
  }
  return bytes.size() - start;
}

std::string ByteStream::read(std::size_t count, const Monitor& monitor) {
  std::string bytes;
  append_to(bytes, count, monitor);
  return bytes;
}

double ByteStream::fraction() const {
  return static_cast<double>(consumed()) / static_cast<double>(file_size_ + 1);
}

std::unique_ptr<ByteStream> open_file(const fs::path& path) {
  return std::make_unique<FileStream>(path);
}

}  // namespace noisefloor
