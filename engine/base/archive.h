#pragma once

#include <optional>
#include <vector>

#include "engine/base/byte_stream.h"

struct archive;

namespace noisefloor {

/// Reads the files of a zip or tar archive one after another. The ByteStream functions read the
/// current file.
class ArchiveReader : public ByteStream {
 public:
  explicit ArchiveReader(const fs::path& path);

  /// Goes to the next file and gives its path in the archive, or nothing at the end.
  std::optional<std::string> next_file();

 private:
  std::size_t read_some(char* bytes, std::size_t most) override;
  std::int64_t consumed() const override;
  [[noreturn]] void refuse_damage() const;

  std::shared_ptr<struct archive> archive_;
};

/// The paths of an archive's files.
std::vector<std::string> files_in_archive(const fs::path& path);

/// One file of an archive, whose name is matched in any case. Refuses an archive without it.
std::unique_ptr<ByteStream> open_in_archive(const fs::path& path, const std::string& name);

}  // namespace noisefloor
