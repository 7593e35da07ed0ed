#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "engine/base/files.h"
#include "engine/base/json.h"

// Large data lies in files that are mapped into memory, so that the system can drop its pages.
// Parsed records are kept in such a file for later runs.
namespace noisefloor {

/// Files inside a folder whose name begins with this are copies that will soon be deleted.
inline constexpr const char* temporary_prefix = "noisefloor-temporary-";

/// A file of records could not be written.
struct NoRoomForRecords : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// While it exists, this thread's record files go into the folder `records` of a workspace. Without
/// one they go into the system's temporary folder, and none is kept.
class RecordFolder {
 public:
  struct Sizes {
    std::int64_t in_memory = 256 << 20;  ///< Of all the process's large arrays together.
    std::int64_t least_kept = 64 << 20;  ///< Smaller data is quick enough to read again.
  };

  /// Deletes the kept records of files that have changed or are gone.
  explicit RecordFolder(const fs::path& workspace) : RecordFolder(workspace, sizes()) {}
  RecordFolder(const fs::path& workspace, Sizes sizes);
  ~RecordFolder();
  RecordFolder(const RecordFolder&) = delete;
  RecordFolder& operator=(const RecordFolder&) = delete;

  static Sizes sizes();
  /// Empty if there is no workspace.
  static fs::path path();

 private:
  fs::path path_;
  Sizes sizes_;
  const RecordFolder* outer_;
};

/// Memory, or past RecordFolder::Sizes a mapped file that has no name and vanishes with it.
void* allocate_large(std::size_t bytes);
void free_large(void* memory, std::size_t bytes) noexcept;

template <typename T>
struct LargeAllocator {
  using value_type = T;

  LargeAllocator() = default;
  template <typename Other>
  LargeAllocator(const LargeAllocator<Other>& /*other*/) {}

  T* allocate(std::size_t count) { return static_cast<T*>(allocate_large(count * sizeof(T))); }
  void deallocate(T* memory, std::size_t count) { free_large(memory, count * sizeof(T)); }
  bool operator==(const LargeAllocator&) const = default;
};

/// For a value of each record.
template <typename T>
using LargeVector = std::vector<T, LargeAllocator<T>>;

/// Where parsed records came from, and how they were read.
struct RecordOrigin {
  /// Call it before reading the file, so that a change during the reading is noticed later.
  RecordOrigin(const fs::path& source, std::string part);
  /// Records of no file, which are never kept.
  RecordOrigin() = default;

  fs::path kept_file;  ///< Empty if the records are not to be kept.
  Json description;    ///< A reader adds whatever else decides how it parses the file.
};

/// Parsed records, mapped for reading.
struct ParsedRecords {
  std::shared_ptr<void> mapping;
  std::string_view bytes;
  Json notes;  ///< What the reader found beside the records.
};

/// The records that an earlier reading kept, if the file, the settings and the program are the
/// same.
std::optional<ParsedRecords> find_kept(const RecordOrigin& origin);

/// Writes parsed records to a file. If it is not finished, or `origin` is not kept, the file goes.
class RecordWriter {
 public:
  explicit RecordWriter(RecordOrigin origin);
  ~RecordWriter();
  RecordWriter(const RecordWriter&) = delete;
  RecordWriter& operator=(const RecordWriter&) = delete;

  void write(std::string_view bytes);
  ParsedRecords finish(const Json& notes = {});

 private:
  RecordOrigin origin_;
  fs::path partial_;
  std::size_t size_ = 0;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
};

}  // namespace noisefloor
