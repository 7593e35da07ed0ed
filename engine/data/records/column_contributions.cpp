#include "engine/data/records/column_contributions.h"

#include "engine/data/records/label_set.h"

namespace noisefloor {
namespace {

using enum ColumnContributions::Type;

void note_spelling(TextMap<std::int64_t>& spellings, std::string_view text) {
  if (text.size() > longest_name) return;
  if (text.size() > 1 && text.ends_with('.')) text = trimmed(text.substr(0, text.size() - 1));
  const auto found = spellings.find(text);
  ++(found != spellings.end() ? found : spellings.emplace(text, 0).first)->second;
}

}  // namespace

ColumnContributions::Type type_of(const Cell& cell) {
  if (cell.is_missing()) return missing;
  if (cell.is_code) return code;
  if (cell.is_number()) {
    return cell.number != std::floor(cell.number) ? fraction
           : std::abs(cell.number) <= 20          ? small_whole
                                                  : whole;
  }
  if (cell.type == Cell::Type::word) {
    // Length counts too, because languages such as Chinese put no spaces between words.
    return cell.text.size() >= 64 || std::ranges::count(cell.text, ' ') >= 4 ? prose : word;
  }
  if (cell.date.days(DateOrder::unknown))
    return cell.date.is_ambiguous ? ambiguous_date : plain_date;
  const bool by_day = cell.date.days(DateOrder::day_first).has_value();
  return by_day && cell.date.days(DateOrder::month_first) ? ambiguous_date
         : by_day                                         ? day_first
                                                          : month_first;
}

void ColumnContributions::add(const Cell& cell) {
  ++types[type_of(cell)];
  if (cell.padding.width > 0) {
    padded.emplace_back(cell.number, cell.padding);
    return;
  }
  if (cell.is_value_label) labelled.push_back(cell.number);
  if (cell.is_number()) {
    const double size = std::abs(cell.number);
    if (!float_capacity || size > 0x1p24 || (size > 0 && size < 1e-30))
      return numbers.push_back(cell.number + 0.0);
    if (floats.empty()) floats.reserve(*float_capacity);
    return floats.push_back(static_cast<float>(cell.number + 0.0));
  }
  if (cell.type == Cell::Type::date) dates.push_back(cell.date);
  if (!cell.is_missing() || is_class_mark(cell.text)) note_spelling(spellings, cell.text);
}

}  // namespace noisefloor
