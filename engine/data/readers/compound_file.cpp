#include "engine/data/readers/compound_file.h"

#include <vector>

#include "engine/base/text.h"
#include "engine/data/readers/binary_cursor.h"

namespace noisefloor {
namespace {

/// Numbers from here on end a chain, or mark a sector that is in none.
constexpr std::uint32_t no_sector = 0xFFFF'FFFA;

/// Sectors of one size, and the table that gives the next sector of each.
struct Sectors {
  std::string_view bytes;
  std::size_t size;
  std::string table;

  std::string_view operator[](std::uint32_t sector) const {
    return BinaryCursor{bytes}.from(sector * size).rest.substr(0, size);
  }

  std::string chain(std::uint32_t first) const {
    std::string stream;
    for (std::size_t count = 0; first < no_sector; ++count) {
      if (count > bytes.size() / size) refuse("it is damaged: its sectors form a loop");
      stream += (*this)[first];
      first = BinaryCursor{table}.from(4 * std::size_t{first}).read<std::uint32_t>();
    }
    return stream;
  }
};

Sectors large_sectors(const BinaryCursor& header) {
  const auto shift = header.from(30).read<std::uint16_t>();
  if (shift != 9 && shift != 12) refuse("it is damaged: its sectors have no valid size");
  const std::size_t size = std::size_t{1} << shift;
  Sectors sectors{header.from(size).rest, size};
  // The header lists the first 109 sectors of the table, and a chain of sectors lists the rest.
  std::string listed(header.from(76).take(4 * std::size_t{109}));
  for (auto next = header.from(68).read<std::uint32_t>();
       next < no_sector && listed.size() < header.rest.size();) {
    BinaryCursor more{sectors[next]};
    listed += more.take(size - 4);
    next = more.read<std::uint32_t>();
  }
  BinaryCursor list{listed};
  for (auto left = header.from(44).read<std::uint32_t>();
       left > 0 && sectors.table.size() < header.rest.size(); --left)
    sectors.table += sectors[list.read<std::uint32_t>()];
  return sectors;
}

}  // namespace

std::optional<std::string> compound_file_stream(std::string_view file, std::string_view name) {
  constexpr std::size_t entry_bytes = 128;
  const BinaryCursor header{file};
  const Sectors sectors = large_sectors(header);
  const std::string directory = sectors.chain(header.from(48).read<std::uint32_t>());
  const auto field = [&](std::size_t entry, std::size_t offset) {
    return BinaryCursor{directory}.from(entry * entry_bytes + offset).read<std::uint32_t>();
  };
  // The entries at the top form a tree. An embedded workbook has a stream of the same name below.
  std::vector<std::uint32_t> waiting{field(0, 76)};
  for (std::size_t steps = 0; !waiting.empty() && steps < directory.size(); ++steps) {
    const std::uint32_t entry = waiting.back();
    waiting.pop_back();
    if (entry >= no_sector) continue;
    waiting.insert(waiting.end(), {field(entry, 68), field(entry, 72)});
    std::string own;
    for (std::size_t i = 0; i < 64 && directory[entry * entry_bytes + i] != 0; i += 2)
      own += directory[entry * entry_bytes + i];
    if (lower_case(own) != name) continue;

    const std::uint32_t size = field(entry, 120);
    const bool is_small = size < header.from(56).read<std::uint32_t>();
    const std::string small_bytes = is_small ? sectors.chain(field(0, 116)) : "";
    std::string stream =
        is_small
            ? Sectors{small_bytes, 64, sectors.chain(header.from(60).read<std::uint32_t>())}.chain(
                  field(entry, 116))
            : sectors.chain(field(entry, 116));
    if (stream.size() < size) refuse("it is damaged or cut short");
    stream.resize(size);
    return stream;
  }
  return {};
}

}  // namespace noisefloor
