#include "engine/data/table/cell_contributions.h"

#include <cstring>

#include "engine/data/table/table_contributions.h"

namespace noisefloor {
namespace {

/// What stands before a packed cell's text. It has no padding, so equal cells have equal bytes.
struct Head {
  std::uint8_t length;
  ColumnContributions::Type type;
  Cell::Type cell_type;
  bool is_value_label;
  std::array<char, 8> value;
};

using PackedDate = std::array<std::int16_t, 4>;

PackedDate packed(const Date& date) {
  const auto seconds = static_cast<int>(date.seconds);
  return {date.year, static_cast<std::int16_t>(date.month * 32 + date.day),
          static_cast<std::int16_t>(seconds / 60),
          static_cast<std::int16_t>(seconds % 60 * 4 + (date.is_ambiguous ? 2 : 0) +
                                    (date.has_short_year ? 1 : 0))};
}

Date unpacked(const PackedDate& parts) {
  Date date{parts[0], static_cast<std::int8_t>(parts[1] / 32),
            static_cast<std::int8_t>(parts[1] % 32), (parts[3] & 2) != 0, (parts[3] & 1) != 0};
  date.seconds = (parts[2] * 60 + parts[3] / 4) & 0x1FFFF;
  return date;
}

}  // namespace

CellContributions::CellContributions(DataSpec spec, Table::Layout layout, std::vector<Column> given,
                                     std::optional<std::size_t> label)
    : spec(std::move(spec)),
      layout(std::move(layout)),
      given(std::move(given)),
      label(label),
      key_weights(this->given.size()),
      packed_(this->given.size()) {}

void CellContributions::add(const Table::Row& row) {
  if (layout.is_keyed) add_key_weights(row, key_weights);
  std::string binary;
  for (std::size_t i = 0; i < given.size(); ++i) {
    const Cell& cell = row[i];
    std::string_view text = cell.text.size() > longest_name ? "" : cell.text;
    if (cell.text.empty() && cell.is_number()) text = binary = cell.written();
    const Head head{
        static_cast<std::uint8_t>(text.size()), type_of(cell), cell.type, cell.is_value_label,
        cell.type == Cell::Type::date ? std::bit_cast<std::array<char, 8>>(packed(cell.date))
                                      : std::bit_cast<std::array<char, 8>>(cell.number)};
    const auto bytes = std::bit_cast<std::array<char, sizeof(Head)>>(head);
    packed_[i].insert(packed_[i].end(), bytes.begin(), bytes.end());
    packed_[i].insert(packed_[i].end(), text.begin(), text.end());
  }
}

std::vector<CellContributions::Tally> CellContributions::tallies(std::size_t column) const {
  std::vector<Tally> all;
  std::unordered_map<std::string_view, std::size_t> places;
  for (std::string_view rest(packed_[column].data(), packed_[column].size()); !rest.empty();) {
    Head head{};
    std::memcpy(&head, std::to_address(rest.begin()), sizeof head);
    const std::string_view bytes = rest.substr(0, sizeof head + head.length);
    rest.remove_prefix(bytes.size());
    const auto [found, is_new] = places.try_emplace(bytes, all.size());
    if (is_new) {
      Cell cell{.text = bytes.substr(sizeof head),
                .type = head.cell_type,
                .is_value_label = head.is_value_label};
      if (cell.type == Cell::Type::date) {
        cell.date = unpacked(std::bit_cast<PackedDate>(head.value));
      } else {
        cell.number = std::bit_cast<double>(head.value);
      }
      all.push_back({cell, head.type});
    }
    ++all[found->second].count;
  }
  return all;
}

}  // namespace noisefloor
