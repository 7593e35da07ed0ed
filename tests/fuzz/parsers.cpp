// Feeds mutated files to the project's own parsers, which are built into this program under the
// address sanitizer. Each file must be read, or refused with an InputError.
//
// usage: fuzz_parsers FOLDER TRIALS, where write_formats.py has filled the folder.

#include <fstream>
#include <iostream>

#include "engine/base/archive.h"
#include "engine/data/arrays/raw_array.h"
#include "engine/data/files/unpacked.h"
#include "engine/data/readers/header.h"
#include "engine/data/readers/row_source.h"
#include "engine/nn/safetensors.h"
#include "tests/support/archives.h"
#include "tests/support/mutation.h"

namespace noisefloor::testing {
namespace {

void read_table(const fs::path& path) {
  Unpacked files;
  if (files.open(path, unmonitored) != path) return;
  const auto source = open_rows(path, {}, {}, unmonitored);
  const TextRows rows = sample_rows(*source, 10'000, 0).rows;
  if (!rows.empty()) find_header(rows, source->width, {});
  for (const auto& row : rows) {
    for (const std::string& cell : row) parse_cell(cell).canonical();
  }
}

void read_any(const fs::path& path) {
  if (path.extension() == ".npy") {
    read_npy(*open_file(path));
  } else if (path.extension() == ".idx") {
    read_idx(path);
  } else if (path.extension() == ".tar") {
    read_cifar_splits(path, unmonitored);
  } else if (path.extension() == ".safetensors") {
    read_safetensors(path);
  } else {
    read_table(path);
  }
}

/// Most edits go to a part of a workbook, since its checksum would catch those to the archive.
std::string mutated_file(const std::string& bytes, Entries parts, std::mt19937& random) {
  if (parts.empty() || random() % 8 == 0) return mutated(bytes, random);
  std::string& part = std::next(parts.begin(), static_cast<int>(random() % parts.size()))->second;
  part = mutated(part, random);
  return archive_of(parts, "zip");
}

/// Whether some mutations were refused, and the file itself was read.
bool survives(const fs::path& path, const std::string& bytes, int trials) {
  std::ofstream(path, std::ios::binary) << bytes;
  read_any(path);
  Entries parts;
  if (bytes.starts_with("PK")) {
    for (ArchiveReader archive(path); const auto name = archive.next_file();)
      parts[*name] = archive.read(1 << 24);
    std::erase_if(parts, [](const auto& part) {
      return part.first.find("theme") != std::string::npos || part.first.starts_with("docProps");
    });
  }
  std::mt19937 random(trials);
  int refused = 0;
  for (int trial = 0; trial < trials; ++trial) {
    std::ofstream(path, std::ios::binary) << mutated_file(bytes, parts, random);
    try {
      read_any(path);
    } catch (const InputError&) {
      ++refused;
    }
  }
  std::cout << path.filename().string() << ": " << refused << " of " << trials << " refused\n";
  return refused > 0;
}

bool all_survive(const fs::path& folder, int trials) {
  Entries seeds{{"cells.csv",
                 "a;b;c\n₹1,07,346;26APR2020:10:30:00;\"x\"\"\ny\"\n(12,50 "
                 "zł);2020年4月26日;007\n12.–;Sun, Apr 26th 20 1:02 pm;250.10\n"},
                {"x.npy", npy("<i2", "(2, 3)", "1\0002\0003\0004\0005\0006\0"s)},
                {"y.npy", npy("<U1", "(2,)", "a\0\0\0b\0\0\0"s)},
                {"x.idx", "\0\0\x08\2\0\0\0\2\0\0\0\1ab"s},
                {"cifar.tar", archive_of({{"batches.meta.txt", "a\nb\n"},
                                          {"data_batch_1.bin", std::string(3073, 1)}},
                                         "ustar")},
                {"weights.safetensors", safetensors_bytes({{"a", at::ones({2, 3})}})},
                {"table.csv", read_file(folder / "table.csv")}};
  for (const char* name : {"list.json", "lines.jsonl", "book.xlsx", "book.xls", "book.ods",
                           "parts.zip", "table.sqlite"})
    seeds[name] = read_file(folder / "same" / name);
  return std::ranges::all_of(seeds, [&](const auto& seed) {
    return survives(folder / ("mutated-" + seed.first), seed.second, trials);
  });
}

}  // namespace
}  // namespace noisefloor::testing

int main(int count, char** words) try {
  return count == 3 && noisefloor::testing::all_survive(words[1], std::stoi(words[2])) ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "This is no refusal of a mutated file: " << error.what() << '\n';
  return 1;
}
