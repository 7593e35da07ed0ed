#include <map>

#include "engine/base/archive.h"
#include "engine/base/text.h"
#include "engine/base/text_stream.h"
#include "engine/data/arrays/raw_array.h"
#include "engine/data/files/folders.h"

namespace noisefloor {
namespace {

constexpr std::int64_t record_bytes = 1 + 3 * 32 * 32;

using Files = std::map<std::string, std::string>;

bool is_wanted(const std::string& name) {
  return name == "batches.meta.txt" || name == "test_batch.bin" ||
         (name.starts_with("data_batch") && name.ends_with(".bin"));
}

Files read_tar(const fs::path& path, const Monitor& monitor) {
  Files files;
  ArchiveReader archive(path);
  for (int others = 0; const auto place = archive.next_file();) {
    if (const std::string name = fs::path(*place).filename().string(); is_wanted(name)) {
      files[name] = archive.read(max_file_bytes, monitor);
    } else if (++others > 1000 || archive.read(1 << 20).size() == 1 << 20) {
      refuse("it is a tar archive, but not that of CIFAR-10's binary version; unpack it first");
    }
  }
  return files;
}

RawRecords records_of(std::vector<Tensor> batches) {
  if (batches.empty()) return {};
  std::vector<Tensor> labels;
  for (Tensor& batch : batches) {
    labels.push_back(batch.select(1, 0));
    batch = batch.slice(1, 1);
  }
  return {at::cat(batches).view({-1, 3, 32, 32}), at::cat(labels)};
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
      files = read_tar(path, monitor);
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
