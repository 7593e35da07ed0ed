#include "engine/data/table/kept_rows.h"

namespace noisefloor {
namespace {

/// A cell begins with its type, which has this bit if any of its rarer fields is set.
constexpr std::uint8_t has_details = 0x80;

template <typename Value>
void append(std::string& bytes, const Value& value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

bool is_plain(const Cell& cell) {
  return cell.type != Cell::Type::date && (cell.is_number() || cell.number == 0) &&
         !cell.is_formatted && cell.padding.width == 0 && cell.padding.decimals == 0 &&
         !cell.is_code && !cell.is_value_label && cell.currency == 0 && cell.text.size() < 256;
}

}  // namespace

void append_row(std::string& bytes, const ParsedRow& row) {
  append(bytes, std::array{row.hash, static_cast<std::uint64_t>(row.place), row.spelling});
  for (const Cell& cell : row.cells) {
    if (is_plain(cell)) {
      bytes += static_cast<char>(cell.type);
      bytes += static_cast<char>(cell.text.size());
      if (cell.is_number()) append(bytes, cell.number);
    } else {
      append(bytes, static_cast<std::uint8_t>(static_cast<std::uint8_t>(cell.type) | has_details));
      append(bytes, cell.text.size());
      append(bytes, cell.number);
      append(bytes, cell.date);
      append(bytes, cell.padding);
      append(bytes, std::array<std::uint8_t, 4>{cell.is_formatted, cell.is_code,
                                                cell.is_value_label, cell.currency});
    }
    bytes += cell.text;
  }
}

ParsedRow take_row(BinaryCursor& cursor, std::span<Cell> cells) {
  const auto [hash, place, spelling] = cursor.read<std::array<std::uint64_t, 3>>();
  for (Cell& cell : cells) {
    const auto head = cursor.read<std::uint8_t>();
    cell = {.type = static_cast<Cell::Type>(head & 3)};
    if ((head & has_details) == 0) {
      const auto length = cursor.read<std::uint8_t>();
      if (cell.is_number()) cell.number = cursor.read<double>();
      cell.text = cursor.take(length);
      continue;
    }
    const auto length = cursor.read<std::size_t>();
    cell.number = cursor.read<double>();
    cell.date = cursor.read<Date>();
    cell.padding = cursor.read<Padding>();
    const auto flags = cursor.read<std::array<std::uint8_t, 4>>();
    cell.is_formatted = flags[0] != 0;
    cell.is_code = flags[1] != 0;
    cell.is_value_label = flags[2] != 0;
    cell.currency = flags[3];
    cell.text = cursor.take(length);
  }
  return {cells, hash, static_cast<std::int64_t>(place), spelling};
}

}  // namespace noisefloor
