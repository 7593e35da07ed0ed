#include "engine/data/arrays/cifar.h"

#include <charconv>
#include <map>

#include "engine/base/text.h"
#include "engine/base/text_stream.h"
#include "engine/data/folders.h"

namespace noisefloor {
namespace {

constexpr std::int64_t record_bytes = 1 + 3 * 32 * 32;

using Files = std::map<std::string, std::string>;

bool is_wanted(const std::string& name) {
  return name == "batches.meta.txt" || name == "test_batch.bin" ||
         (name.starts_with("data_batch") && name.ends_with(".bin"));
}

/// By POSIX's ustar format: a 512-byte header with a name and an octal size before each file.
Files read_tar(ByteStream& stream, const Monitor& monitor) {
  constexpr std::size_t block = 512;
  Files files;
  for (int entries = 0; entries < 1000; ++entries) {
    const std::string header = stream.read(block);
    if (header.size() < block) refuse("it ends early; the archive is cut short");
    if (header[0] == 0) return files;
    const std::string_view digits = trimmed(std::string_view(header).substr(124, 12));
    std::size_t size = 0;
    if (std::from_chars(std::to_address(digits.begin()), std::to_address(digits.end()), size, 8)
            .ec != std::errc())
      refuse("the archive is damaged");
    const fs::path place = header.substr(0, std::min<std::size_t>(header.find('\0'), 100));
    const std::string name = place.filename().string();
    if (!is_wanted(name) && size > 1 << 20) break;
    std::string content = stream.read(size, monitor);
    if (content.size() < size)
      refuse("it ends inside {}; the archive is cut short", in_quotes(name));
    stream.read((block - size % block) % block);
    if (is_wanted(name)) files[name] = std::move(content);
  }
  refuse("it is a tar archive, but not that of CIFAR-10's binary version; unpack it first");
}

RawRecords records_of(std::vector<Tensor> batches) {
  if (batches.empty()) return {};
  const Tensor labels = at::cat([&] {
    std::vector<Tensor> parts;
    for (Tensor& batch : batches) {
      parts.push_back(batch.select(1, 0));
      batch = batch.slice(1, 1);
    }
    return parts;
  }());
  return {at::cat(batches).view({-1, 3, 32, 32}), labels};
}

Tensor batch_of(std::string bytes) {
  const std::int64_t count = std::ssize(bytes) / record_bytes;
  if (count == 0 || std::ssize(bytes) % record_bytes != 0) {
    refuse(
        "a CIFAR-10 batch has records of {} bytes, but its {} bytes are no whole number of those; "
        "it may be cut short",
        record_bytes, bytes.size());
  }
  Tensor batch = tensor_from_bytes(std::move(bytes), {count, record_bytes}, at::kByte);
  if (const auto label = batch.select(1, 0).max().item<int>(); label > 9)
    refuse("it has the label {}, but CIFAR-10's are 0 to 9", label);
  return batch;
}

}  // namespace

RawSplits read_cifar_splits(const fs::path& path, const Monitor& monitor) {
  return in_file(path, [&]() -> RawSplits {
    Files files;
    if (fs::is_directory(path)) {
      for (const fs::path& entry : visible_entries(path)) {
        if (const std::string name = entry.filename().string(); is_wanted(name))
          files[name] = in_file(name, [&] { return read_file(entry, max_file_bytes, monitor); });
      }
    } else if (path.string().ends_with(".bin") || path.string().ends_with(".bin.gz")) {
      return {records_of({batch_of(read_file(path, max_file_bytes, monitor))})};
    } else {
      files = read_tar(*open_file(path), monitor);
    }
    RawSplits splits;
    std::array<std::vector<Tensor>, 2> batches;
    for (auto& [name, bytes] : files) {
      if (name.ends_with(".bin")) {
        batches.at(name.starts_with("test") ? 1 : 0).push_back(in_file(name, [&, &held = bytes] {
          return batch_of(std::move(held));
        }));
        continue;
      }
      for_each_line(as_utf8(bytes), [&](std::string_view line) {
        if (!trimmed(line).empty()) splits.class_names.emplace_back(trimmed(line));
      });
    }
    if (batches[0].empty()) refuse("it holds no CIFAR-10 batch named like data_batch_1.bin");
    splits.train = records_of(std::move(batches[0]));
    splits.test = records_of(std::move(batches[1]));
    return splits;
  });
}

}  // namespace noisefloor
