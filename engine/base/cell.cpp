#include "engine/base/cell.h"

#include <array>
#include <cmath>
#include <utility>

#include <fast_float/fast_float.h>
#include <fmt/format.h>

#include "engine/base/currency.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"

namespace noisefloor {
namespace {

/// Up to seven bytes, in lower case, as one number.
constexpr std::uint64_t packed(std::string_view text) {
  std::uint64_t number = 0;
  for (const unsigned char c : text) number = number << 8 | (c >= 'A' && c <= 'Z' ? c | 0x20 : c);
  return number;
}

bool is_missing_marker(std::string_view text) {
  static constexpr auto markers = [](auto... words) { return std::array{packed(words)...}; }(
                                      "", "?", "na", "n/a", "#n/a", "nan", "null", "-", "<na>",
                                      "n.a.", "none", "--", ".", "\\n", "nat", "#num!", "missing",
                                      "–", "#div/0!", "#value!");
  return text.size() < 8 && std::ranges::count(markers, packed(text)) > 0;
}

/// A number with `decimal` for its point, and with `group` or spaces between its thousands.
std::optional<double> parse_grouped(std::string_view text, char decimal, char group) {
  constexpr std::array<std::string_view, 6> spaces{" ", "'", "’", "\u00A0", "\u202F", "\u2009"};
  std::string plain;
  for (bool is_first = true; !text.empty();) {
    const auto* const space =
        is_digit(text[0])
            ? spaces.end()
            : std::ranges::find_if(spaces, [&](auto mark) { return text.starts_with(mark); });
    if (space == spaces.end() && text[0] != group) {
      plain += text[0] == decimal ? '.' : text[0];
      text.remove_prefix(1);
      continue;
    }
    text.remove_prefix(space == spaces.end() ? 1 : space->size());
    const std::size_t digits = std::ranges::find_if_not(text, is_digit) - text.begin();
    // India groups by twos before the last three digits: 1,07,346.
    const bool is_group =
        digits == 3 || (digits == 2 && text.substr(2).starts_with(',') && group == ',');
    const bool starts_badly =
        std::exchange(is_first, false) &&
        (plain.starts_with('0') || std::ranges::count_if(plain, is_digit) > 3);
    if (!is_group || starts_badly || plain.empty() || !is_digit(plain.back()) ||
        plain.find('.') != std::string::npos) {
      return std::nullopt;
    }
  }
  return parse_number(plain);
}

/// A number as a spreadsheet shows it: -1.234,5 or $1,200 or (3.50) or 12 %.
std::optional<double> parse_formatted(std::string_view text, DecimalMarks marks,
                                      std::string_view& currency) {
  const auto take = [&](std::string_view before, std::string_view after) {
    if (text.size() <= before.size() + after.size() || !text.starts_with(before) ||
        !text.ends_with(after))
      return false;
    text = trimmed(text.substr(before.size(), text.size() - before.size() - after.size()));
    return true;
  };
  // Some accounting programs put the minus sign last.
  const auto take_minus = [&] {
    return take("-", "") || take("−", "") || take("(", ")") ||
           (text.find_first_of(".,") != std::string_view::npos && take("", "-"));
  };
  const bool is_whole_amount = take("", ",-") || take("", ".-") || take("", ".–");
  bool is_negative = take_minus();
  bool is_percent = false;
  if (!text.empty() && (!is_digit(text.front()) || !is_digit(text.back()))) {
    is_percent = !is_whole_amount && take("", "%");
    currency = take_currency(text);
    is_negative = is_negative || take_minus();
  }
  if (text.empty() || !is_digit(text.back()) ||
      (!is_digit(text[0]) && text[0] != '.' && text[0] != ',' && text[0] != '+'))
    return {};
  const auto by_comma = marks.comma ? parse_grouped(text, ',', '.') : std::nullopt;
  // Where both are allowed, 1.234 is a fraction whatever 1,234 is.
  const bool is_settled =
      by_comma && marks.prefers_comma && text.find(',') != std::string_view::npos;
  auto value = marks.point && !is_settled ? parse_grouped(text, '.', ',') : std::nullopt;
  if (!value) value = by_comma;
  if (!value) return {};
  // Formatting and parsing again makes 12.3% exactly the same double as 0.123.
  if (is_percent) value = parse_number(fmt::format("{:.15g}", *value / 100));
  return is_negative ? -*value : *value;
}

/// Reads a cell that is not a plain number as missing, a formatted number, a date or a word.
void classify_other(Cell& cell, DecimalMarks marks) {
  cell.number = 0;
  cell.type = is_missing_marker(cell.text) ? Cell::Type::missing : Cell::Type::word;
  if (cell.is_missing() || cell.text.size() > 40 || std::ranges::none_of(cell.text, is_digit))
    return;
  std::string_view currency;
  if (const auto number = parse_formatted(cell.text, marks, currency)) {
    cell = {cell.text, Cell::Type::number, true, *number};
    if (!currency.empty()) cell.currency = 1 + std::hash<std::string_view>()(currency) % 255;
  } else if (const auto date = parse_date(cell.text)) {
    cell = {.text = cell.text, .type = Cell::Type::date, .date = *date};
  }
}

/// Notes the zeros of a plain number that may be a code. Those of 1.0 and 12.00 are not, since
/// programs write whole numbers so, but those of 250.00 are, as in ICD-9.
void find_padding(Cell& cell) {
  const std::string_view text = cell.text;
  const std::size_t whole = std::ranges::find_if_not(text, is_digit) - text.begin();
  const std::string_view decimals = text.substr(std::min(whole + 1, text.size()));
  if (whole == 0 || text.size() > 16 ||
      (whole < text.size() && text[whole] != '.' && text[whole] != ',') ||
      !std::ranges::all_of(decimals, is_digit) || whole + 1 == text.size())
    return;
  const bool leads = whole > 1 && text[0] == '0';
  const bool trails = decimals.ends_with('0') && (cell.number != std::floor(cell.number) ||
                                                  (whole > 2 && decimals.size() > 1));
  cell.is_code = leads && decimals.empty();
  if (leads || trails)
    cell.padding = {static_cast<std::uint8_t>(text.size()),
                    static_cast<std::uint8_t>(decimals.size())};
}

}  // namespace

std::string Padding::write(double number) const {
  return width == 0 ? fmt::format("{}", number + 0.0)
                    : fmt::format("{:0{}.{}f}", number, width, decimals);
}

std::string Cell::canonical() const {
  std::string buffer;
  return std::string(canonical(buffer));
}

std::string_view Cell::canonical(std::string& buffer) const {
  if (is_missing()) return {};
  if (is_number()) return buffer = padding.write(number);
  const std::string_view word =
      text.size() > 1 && text.ends_with('.') ? trimmed(text.substr(0, text.size() - 1)) : text;
  if (buffer.size() < word.size()) buffer.resize(word.size());
  char* next = buffer.data();
  bool is_ascii = true;
  for (char last = 0; const char c : word) {
    is_ascii = is_ascii && static_cast<signed char>(c) >= 0;
    *next = c >= 'A' && c <= 'Z' ? static_cast<char>(c | 0x20) : c;
    next += c == ' ' && last == ' ' ? 0 : 1;
    last = c;
  }
  const std::string_view plain(buffer.data(), next);
  return is_ascii ? plain : std::string_view(buffer = folded(plain));
}

Cell parse_cell(std::string_view text, DecimalMarks marks) {
  Cell cell{text, Cell::Type::number};
  // Of the words, only "inf" and "infinity" are numbers.
  if (text.empty() || (is_letter(text[0]) && (text[0] | 0x20) != 'i')) {
    classify_other(cell, marks);
    return cell;
  }
  const char* const begin = std::to_address(text.begin());
  const char* const end = std::to_address(text.end());
  const bool has_comma =
      !marks.point || (marks.prefers_comma && std::ranges::find(text, ',') != text.end());
  const auto read = has_comma
                        ? fast_float::from_chars_advanced(
                              begin, end, cell.number,
                              fast_float::parse_options(fast_float::chars_format::general, ','))
                        : fast_float::from_chars(begin, end, cell.number);
  if (read.ec == std::errc::invalid_argument || read.ptr != end || std::isnan(cell.number)) {
    classify_other(cell, marks);
  } else if (text.size() > 1 && (text.back() == '0' || (text[0] == '0' && is_digit(text[1])))) {
    find_padding(cell);
  }
  return cell;
}

Cell parse_name(std::string_view text) {
  Cell cell = parse_cell(trimmed(text));
  if (cell.is_missing()) cell.type = Cell::Type::word;
  return cell;
}

}  // namespace noisefloor
