#include "engine/base/cell_style.h"

#include <array>
#include <cmath>

#include <date/date.h>
#include <fmt/format.h>

#include "engine/base/text.h"

namespace noisefloor {
namespace {

constexpr char key_separator = '\x1F';
constexpr double seconds_in_a_day = 86'400;

std::string without_sign(std::string_view text) {
  std::string rest(text);
  for (const std::string_view sign : {"-", "−", "+", "(", ")"}) {
    if (const std::size_t at = rest.find(sign); at != std::string::npos)
      rest.erase(at, sign.size());
  }
  return rest;
}

CellStyle number_style(const Cell& cell) {
  const std::string_view text = cell.text;
  std::size_t first = text.find_first_of("0123456789");
  if (first == std::string_view::npos) return {};
  const std::size_t end = text.find_last_of("0123456789") + 1;
  // The point of -.5 is part of the number, and that of Rs.5 is not.
  if (first > 0 && (text[first - 1] == '.' || text[first - 1] == ',') &&
      (first == 1 || !is_letter(text[first - 2])))
    --first;
  std::string_view body = text.substr(first, end - first);
  if (std::ranges::any_of(body, is_letter)) return {};
  CellStyle style{without_sign(text.substr(0, first)), without_sign(text.substr(end))};
  if (style.suffix == "," || style.suffix == ".") style.suffix.clear();

  // The last mark is the decimal one, unless the digits alone give the number.
  double whole = 0;
  for (const char c : body) whole = is_digit(c) ? 10 * whole + (c - '0') : whole;
  const double size = std::abs(cell.number) * (style.suffix.ends_with('%') ? 100 : 1);
  if (const std::size_t mark = body.find_last_of(".,");
      mark != std::string_view::npos && (whole == 0 || whole > 2 * size)) {
    style.point = body[mark];
    style.decimals = static_cast<int>(std::min<std::size_t>(body.size() - mark - 1, 15));
    body = body.substr(0, mark);
  }
  const auto group = std::ranges::find_if_not(body, is_digit);
  style.thousands.assign(group, std::find_if(group, body.end(), is_digit));
  return style;
}

/// The field of a word in a date, or the word itself.
std::string word_field(std::string_view word) {
  const std::string lower = lower_case(word);
  if (lower == "am" || lower == "pm") return "%p";
  if (lower == "st" || lower == "nd" || lower == "rd" || lower == "th") return {};
  if (word.size() < 3 || lower == "utc") return std::string(word);
  constexpr std::array days{"mon", "tue", "wed", "thu", "fri", "sat", "sun"};
  const bool is_long = word.size() > 3;
  if (std::ranges::count(days, lower.substr(0, 3)) > 0) return is_long ? "%A" : "%a";
  return is_long ? "%B" : "%b";
}

/// The fields of a date's numbers of one or two digits, in order. `pattern` has # for each.
std::string_view short_fields(const std::string& pattern, bool is_ambiguous) {
  if (is_ambiguous) return "12y";
  if (pattern.find("%b") != std::string::npos || pattern.find("%B") != std::string::npos)
    return "dy";
  if (pattern.find("%Y") < pattern.find('#') || std::ranges::count(pattern, '#') == 1) return "mdy";
  return "dmy";
}

CellStyle date_style(const Cell& cell) {
  CellStyle style;
  std::string_view clock = "HMS";
  for (std::string_view rest = cell.text; !rest.empty();) {
    const bool is_number = is_digit(rest[0]);
    const std::string_view field(rest.begin(),
                                 std::ranges::find_if_not(rest, is_number ? is_digit : is_letter));
    if (field.empty()) {
      style.date += rest[0];
      rest.remove_prefix(1);
      continue;
    }
    rest.remove_prefix(field.size());
    const bool is_in_time = clock.size() < 3;
    if (!is_number) {
      style.date += word_field(field);
    } else if (is_in_time
                   ? !clock.empty() && style.date.ends_with(':')
                   : rest.starts_with(':') && field.size() <= 2 && !style.date.ends_with("%b")) {
      style.date += {'%', clock[0]};
      clock.remove_prefix(1);
    } else if (is_in_time) {
      // Fractions of a second are not read, and neither is a time zone.
      style.date.append(field.size(), '0');
    } else {
      style.date += field.size() == 4 ? "%Y" : "#";
      style.is_unpadded = style.is_unpadded || field.size() == 1;
    }
  }
  for (const char field : short_fields(style.date, cell.date.is_ambiguous)) {
    if (const std::size_t at = style.date.find('#'); at != std::string::npos)
      style.date.replace(at, 1, {'%', field});
  }
  if (const std::size_t hour = style.date.find("%H");
      hour != std::string::npos && style.date.find("%p") != std::string::npos)
    style.date[hour + 1] = 'I';
  return style;
}

}  // namespace

std::string CellStyle::key() const {
  std::string text;
  for (const std::string* part : {&prefix, &suffix, &thousands, &point, &date})
    text.append(*part).push_back(key_separator);
  return text.append({static_cast<char>('a' + decimals), is_unpadded ? 'y' : 'n'});
}

CellStyle CellStyle::from_key(std::string_view key) {
  CellStyle style{.decimals = key[key.size() - 2] - 'a', .is_unpadded = key.back() == 'y'};
  for (std::string* part :
       {&style.prefix, &style.suffix, &style.thousands, &style.point, &style.date}) {
    *part = key.substr(0, key.find(key_separator));
    key.remove_prefix(part->size() + 1);
  }
  return style;
}

std::string CellStyle::write_number(double number, double step) const {
  const double unit = suffix.ends_with('%') ? 100 : 1;
  const double size = std::abs(number) * unit;
  // A double has 15 digits that mean something.
  const double most = 14 - std::floor(std::log10(std::max(size, 1.0)));
  const double needed = std::min(-std::floor(std::log10(step * unit) + 1e-9), most);
  const int shown = std::max(static_cast<int>(needed), decimals);
  std::string digits = fmt::format("{:.{}f}", size, shown);
  const std::size_t whole = std::min(digits.find('.'), digits.size());
  while (std::cmp_greater(digits.size(), whole + 1 + decimals) && digits.back() == '0')
    digits.pop_back();
  if (whole < digits.size()) digits.replace(whole, 1, whole + 1 == digits.size() ? "" : point);
  for (std::size_t at = whole; at > 3;) digits.insert(at -= 3, thousands);
  return (number < 0 ? "-" : "") + prefix + digits + suffix;
}

std::string CellStyle::write_date(double days, DateOrder order) const {
  const date::sys_seconds moment{std::chrono::seconds(
      std::llround(std::clamp(days, -719'000.0, 2'932'896.0) * seconds_in_a_day))};
  const date::year_month_day day(date::floor<date::days>(moment));
  std::string pattern;
  for (std::size_t i = 0; i < date.size(); ++i) {
    if (date[i] != '%' || i + 1 == date.size()) {
      pattern += date[i];
      continue;
    }
    char field = date[++i];
    if (field == '1' || field == '2')
      field = (field == '1') == (order == DateOrder::day_first) ? 'd' : 'm';
    pattern += is_unpadded && field == 'd'   ? std::to_string(unsigned{day.day()})
               : is_unpadded && field == 'm' ? std::to_string(unsigned{day.month()})
                                             : std::string{'%', field};
  }
  return date::format(std::locale::classic(), pattern, moment);
}

double CellStyle::date_step() const {
  if (date.find("%S") != std::string::npos) return 1.0 / seconds_in_a_day;
  return date.find("%M") != std::string::npos ? 60.0 / seconds_in_a_day : 1;
}

CellStyle style_of(const Cell& cell) {
  return cell.type == Cell::Type::date ? date_style(cell) : number_style(cell);
}

CellStyle common_style(const std::vector<CellStyle>& styles) {
  if (styles.empty()) return {};
  CellStyle common = styles[0];
  for (const CellStyle& other : styles) {
    if (other.prefix != common.prefix || other.suffix != common.suffix || other.date != common.date)
      continue;
    if (common.thousands.empty() && other.thousands != common.point)
      common.thousands = other.thousands;
    if (common.point.empty() && other.point != common.thousands) common.point = other.point;
    common.decimals = std::min(common.decimals, other.decimals);
    common.is_unpadded = common.is_unpadded || other.is_unpadded;
  }
  return common;
}

}  // namespace noisefloor
