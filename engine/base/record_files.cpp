#include "engine/base/record_files.h"

#include <cstring>
#include <map>
#include <mutex>
#include <random>
#include <utility>

#include "engine/base/checksum.h"
#include "engine/base/system.h"

namespace noisefloor {
namespace {

thread_local const RecordFolder* innermost = nullptr;

/// Smaller arrays always lie in memory, and are not counted.
constexpr std::size_t least_large_bytes = 1 << 16;
constexpr std::size_t name_length = 32;
constexpr std::align_val_t alignment{64};

struct LargeArrays {
  std::mutex mutex;
  std::int64_t bytes_in_memory = 0;
  std::map<void*, std::shared_ptr<void>> mapped;
};

LargeArrays& large_arrays() {
  // It is never destroyed, since arrays in static objects may outlive it.
  static auto* const all = new LargeArrays;
  return *all;
}

[[noreturn]] void refuse_writing(const fs::path& file, std::error_code error) {
  throw NoRoomForRecords(fmt::format(
      "{}: the data is too large for memory, and cannot be written there: {}. Free some of that "
      "disk, or use a workspace on another",
      file.parent_path().string(), error.message()));
}

/// A file of parsed records ends with a description in CBOR, and then with the size of that.
std::optional<ParsedRecords> open_parsed(const fs::path& path) {
  std::error_code error;
  const std::uintmax_t size = fs::file_size(path, error);
  if (error || size < sizeof(std::uint64_t)) return {};
  ParsedRecords records{platform::map_file(path, size, error)};
  if (error) return {};
  records.bytes = {static_cast<const char*>(records.mapping.get()), size - sizeof(std::uint64_t)};
  std::uint64_t length = 0;
  std::memcpy(&length, std::to_address(records.bytes.end()), sizeof length);
  if (length > records.bytes.size()) return {};
  records.notes = Json::from_cbor(records.bytes.substr(records.bytes.size() - length), true, false);
  records.bytes.remove_suffix(length);
  const bool is_whole = records.notes.is_object() && records.notes["bytes"] == records.bytes.size();
  return is_whole ? std::optional(records) : std::nullopt;
}

/// Only a file with one of Noisefloor's own names can be outdated.
bool is_outdated(const fs::directory_entry& entry) {
  const std::string stem = entry.path().stem().string();
  // A file that is being written changes all the time. One that does not was left by a crash.
  if (std::error_code ignored;
      stem.starts_with(temporary_prefix) && entry.path().extension() == ".part")
    return fs::file_time_type::clock::now() - entry.last_write_time(ignored) >
           std::chrono::minutes(10);
  if (entry.path().extension() != ".records" || stem.size() != name_length ||
      stem.find_first_not_of("0123456789abcdef") != std::string::npos)
    return false;
  auto records = open_parsed(entry.path());
  if (!records) return true;
  Json& origin = records->notes["origin"];
  return !origin.is_object() || !origin["source"].is_string() ||
         origin["stamp"] != platform::file_stamp(origin["source"].get<std::string>());
}

void remove_outdated(const fs::path& folder) {
  std::error_code ignored;
  for (fs::directory_iterator entry(folder, ignored); entry != fs::end(entry);
       entry.increment(ignored)) {
    const bool is_ours = folder == RecordFolder::path() || entry->path().extension() == ".part";
    if (is_ours && is_outdated(*entry)) fs::remove(entry->path(), ignored);
  }
}

fs::path new_partial_path() {
  fs::path folder = RecordFolder::path();
  if (std::error_code ignored; folder.empty()) {
    remove_outdated(folder = fs::temp_directory_path());
  } else if (fs::create_directories(folder, ignored)) {
    fs::permissions(folder, fs::perms::owner_all, ignored);
  }
  std::random_device random;
  return folder / fmt::format("{}{:08x}{:08x}.part", temporary_prefix, random(), random());
}

}  // namespace

RecordFolder::RecordFolder(const fs::path& workspace, Sizes sizes)
    : path_(workspace.empty() ? workspace : workspace / "records"),
      sizes_(sizes),
      outer_(std::exchange(innermost, this)) {
  remove_outdated(path_);
}

RecordFolder::~RecordFolder() { innermost = outer_; }

RecordFolder::Sizes RecordFolder::sizes() {
  return innermost != nullptr ? innermost->sizes_ : Sizes();
}
fs::path RecordFolder::path() { return innermost != nullptr ? innermost->path_ : fs::path(); }

void* allocate_large(std::size_t bytes) {
  if (bytes < least_large_bytes) return operator new(bytes, alignment);
  LargeArrays& all = large_arrays();
  const std::scoped_lock lock(all.mutex);
  if (all.bytes_in_memory + static_cast<std::int64_t>(bytes) <= RecordFolder::sizes().in_memory) {
    void* memory = operator new(bytes, alignment);
    all.bytes_in_memory += static_cast<std::int64_t>(bytes);
    return memory;
  }
  const fs::path path = new_partial_path();
  std::error_code error;
  const std::shared_ptr<void> mapping = platform::map_new_file(path, bytes, error);
  if (error) refuse_writing(path, error);
  return all.mapped.emplace(mapping.get(), mapping).first->first;
}

void free_large(void* memory, std::size_t bytes) noexcept {
  if (bytes >= least_large_bytes) {
    LargeArrays& all = large_arrays();
    const std::scoped_lock lock(all.mutex);
    if (all.mapped.erase(memory) > 0) return;
    all.bytes_in_memory -= static_cast<std::int64_t>(bytes);
  }
  operator delete(memory, alignment);
}

RecordOrigin::RecordOrigin(const fs::path& source, std::string part) {
  std::error_code ignored;
  const fs::path path = fs::canonical(source, ignored);
  const bool is_temporary = std::ranges::any_of(
      path, [](const fs::path& name) { return name.string().starts_with(temporary_prefix); });
  if (RecordFolder::path().empty() || is_temporary || !fs::is_regular_file(path, ignored)) return;
  kept_file = RecordFolder::path() /
              (sha256(path.string() + '\n' + part).substr(0, name_length) + ".records");
  // Another build of the program may parse the file in another way.
  description = {{"source", path.string()},
                 {"part", std::move(part)},
                 {"stamp", platform::file_stamp(path)},
                 {"program", platform::file_stamp(platform::own_library())}};
}

std::optional<ParsedRecords> find_kept(const RecordOrigin& origin) {
  auto records = origin.kept_file.empty() ? std::nullopt : open_parsed(origin.kept_file);
  if (!records || records->notes["origin"] != origin.description) return {};
  return ParsedRecords{records->mapping, records->bytes, records->notes["notes"]};
}

RecordWriter::RecordWriter(RecordOrigin origin)
    : origin_(std::move(origin)),
      partial_(new_partial_path()),
      file_(platform::create_file(partial_, /*is_private=*/true), &std::fclose) {
  if (!file_) refuse_writing(partial_, {errno, std::generic_category()});
}

RecordWriter::~RecordWriter() {
  file_.reset();
  std::error_code ignored;
  fs::remove(partial_, ignored);
}

void RecordWriter::write(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size())
    refuse_writing(partial_, {errno, std::generic_category()});
  size_ += bytes.size();
}

ParsedRecords RecordWriter::finish(const Json& notes) {
  const std::size_t size = size_;
  std::string ending;
  Json::to_cbor({{"origin", origin_.description}, {"bytes", size}, {"notes", notes}}, ending);
  const std::uint64_t length = ending.size();
  write(ending.append(reinterpret_cast<const char*>(&length), sizeof length));
  const bool is_kept = !origin_.kept_file.empty();
  if (std::fflush(file_.get()) != 0 || (is_kept && !platform::sync_file(file_.get())))
    refuse_writing(partial_, {errno, std::generic_category()});
  file_.reset();
  std::error_code error;
  const std::shared_ptr<void> mapping = platform::map_file(partial_, size_, error);
  if (error) refuse_writing(partial_, error);
  // If the old file cannot be replaced, these records serve only this run.
  if (is_kept) std::ignore = platform::move_durably(partial_, origin_.kept_file);
  return {mapping, {static_cast<const char*>(mapping.get()), size}, notes};
}

}  // namespace noisefloor
