#pragma once

#include <memory>

#include "engine/base/files.h"

namespace noisefloor {

/// Bytes that are read once, from the first to the last.
class ByteStream {
 public:
  /// Refuses a `path` that is not a plain file.
  explicit ByteStream(const fs::path& path);
  virtual ~ByteStream() = default;
  ByteStream(const ByteStream&) = delete;
  ByteStream& operator=(const ByteStream&) = delete;

  /// Adds `count` bytes to `bytes`, or all that are left, and returns how many. Memory grows only
  /// with the bytes that are read, so `count` may come from an untrusted header.
  std::size_t append_to(std::string& bytes, std::size_t count,
                        const Monitor& monitor = unmonitored);
  std::string read(std::size_t count, const Monitor& monitor = unmonitored);

  /// The share of the file that has been read, from 0 to 1.
  double fraction() const;

  /// A guard against decompression bombs: past this many bytes, data that has expanded to over 300
  /// times its compressed size is refused.
  std::int64_t max_unchecked_bytes = 256 << 20;
  std::int64_t max_bytes = max_file_bytes;

 protected:
  /// Returns 0 at the end.
  virtual std::size_t read_some(char* bytes, std::size_t most) = 0;
  /// How many of the file's bytes on disk have been read.
  virtual std::int64_t consumed() const = 0;

 private:
  std::int64_t file_size_ = 0;
  std::int64_t bytes_returned_ = 0;
};

/// A file's content, decompressed if it is gzipped.
std::unique_ptr<ByteStream> open_file(const fs::path& path);

}  // namespace noisefloor
