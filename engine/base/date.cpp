#include "engine/base/date.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <sstream>

#include <date/date.h>

#include "engine/base/text.h"

namespace noisefloor {
namespace {

constexpr int day_seconds = 86'400;

struct DateFormat {
  /// Y is four digits, n is one or two, and b is a word. See `simplified`.
  std::string_view shape;
  const char* format;
  const char* swapped = nullptr;  ///< With the day first, where that is just as likely.
};

/// A year of two digits is from 1969 to 2068, as in POSIX.
constexpr auto date_formats = std::to_array<DateFormat>({{"Y-n-n", "%Y %m %d"},
                                                         {"Y/n/n", "%Y %m %d"},
                                                         {"Y.n.n", "%Y %m %d"},
                                                         {"n.n.Y", "%d %m %Y"},
                                                         {"n.n.n", "%d %m %y"},
                                                         {"n/n/Y", "%m %d %Y", "%d %m %Y"},
                                                         {"n/n/n", "%m %d %y", "%d %m %y"},
                                                         {"n-n-Y", "%m %d %Y", "%d %m %Y"},
                                                         {"n-n-n", "%m %d %y", "%d %m %y"},
                                                         {"Y b n", "%Y %b %d"},
                                                         {"n b Y", "%d %b %Y"},
                                                         {"n b n", "%d %b %y"},
                                                         {"b n Y", "%b %d %Y"},
                                                         {"b n n", "%b %d %y"}});

/// The shape of a date, and its fields with spaces between them: "Jan. 31, 2020" gives "b n Y" and
/// "Jan 31 2020". Beside a month's name, any punctuation counts as a space.
std::pair<std::string, std::string> simplified(std::string_view text) {
  constexpr std::string_view marks = "-/. ,";
  const bool has_name = std::ranges::any_of(text, is_letter);
  std::string shape;
  std::string plain;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view field = rest.substr(0, rest.find_first_of(marks));
    const std::string_view mark =
        rest.substr(field.size(), rest.find_first_not_of(marks, field.size()) - field.size());
    rest.remove_prefix(field.size() + mark.size());
    const bool is_number = std::ranges::all_of(field, is_digit);
    shape += !is_number                               ? 'b'
             : field.size() == 4                      ? 'Y'
             : field.size() == 1 || field.size() == 2 ? 'n'
                                                      : '?';
    plain += !is_number && lower_case(field) == "sept" ? "sep" : field;
    if (mark.empty()) break;
    shape += has_name ? " " : trimmed(mark);
    plain += ' ';
  }
  // Text such as 1.2.10 is a version number, and no year has one digit.
  const bool is_code = (shape == "n.n.n" && plain.size() < 8) ||
                       (!shape.starts_with('Y') && plain.rfind(' ') + 2 == plain.size());
  return {is_code ? "" : shape, plain};
}

/// Reads `value` from the start of `text`, and gives the rest; or nothing if it does not fit.
template <typename Value>
std::optional<std::string> read(const std::string& text, const char* format, Value& value) {
  thread_local std::istringstream stream;
  stream.clear();
  stream.str(text);
  if (!date::from_stream(stream, format, value)) return {};
  return text.substr(text.size() - std::max<std::streamsize>(stream.rdbuf()->in_avail(), 0));
}

/// Seconds since midnight. Fractions of a second and a time zone are ignored.
std::optional<std::uint32_t> parse_time(std::string_view text) {
  if (text.empty()) return 0;
  date::fields<std::chrono::seconds> clock;
  const bool has_seconds = text.substr(0, 6).rfind(':') > text.find(':');
  auto rest = read(lower_case(text), has_seconds ? "%H:%M:%S" : "%H:%M", clock);
  if (!rest || !clock.tod.in_conventional_range()) return {};
  const std::chrono::seconds time = clock.tod.to_duration();
  if (rest->starts_with('.')) rest->erase(0, rest->find_first_not_of(".0123456789"));
  const std::string_view zone = trimmed(*rest);
  if (zone == "am" || zone == "pm")
    return time.count() % (day_seconds / 2) + (zone == "pm" ? day_seconds / 2 : 0);
  const bool is_zone = zone == "z" || zone == "utc" ||
                       zone.find_first_not_of("+-:0123456789") == std::string_view::npos;
  return is_zone ? std::optional<std::uint32_t>(time.count()) : std::nullopt;
}

}  // namespace

std::optional<double> Date::days(DateOrder order) const {
  const bool swaps = is_ambiguous && order == DateOrder::day_first;
  if (is_ambiguous && order == DateOrder::unknown && month != day) return {};
  const auto whole = date::year(year) / int{swaps ? day : month} / int{swaps ? month : day};
  if (!whole.ok()) return {};
  return static_cast<double>(date::sys_days(whole).time_since_epoch().count()) +
         static_cast<double>(seconds) / day_seconds;
}

std::optional<Date> parse_date(std::string_view text) {
  if (text.size() < 6 || text.size() > 40) return {};
  // A time starts at the digits before the first colon.
  const std::size_t colon = text.find(':');
  const std::size_t hour = colon == std::string_view::npos
                               ? text.size()
                               : text.find_last_not_of(":0123456789", colon) + 1;
  const std::size_t end =
      hour == text.size() ? hour : text.substr(0, hour).find_last_not_of("T ,") + 1;
  const auto [shape, plain] = simplified(text.substr(0, end));
  const auto match = std::ranges::find(date_formats, shape, &DateFormat::shape);
  if (match == date_formats.end() || (end == hour && hour < text.size())) return {};

  date::year_month_day day{};
  const bool is_swapped = read(plain, match->format, day) != "";
  if (is_swapped && (match->swapped == nullptr || read(plain, match->swapped, day) != ""))
    return {};
  const auto seconds = parse_time(text.substr(hour));
  if (!seconds) return {};
  Date result{static_cast<std::int16_t>(int{day.year()}),
              static_cast<std::int8_t>(unsigned{day.month()}),
              static_cast<std::int8_t>(unsigned{day.day()}), match->swapped != nullptr, *seconds};
  if (is_swapped) std::swap(result.month, result.day);
  return result;
}

std::string format_date(double days) {
  const auto seconds = std::llround(std::clamp(days, -719'000.0, 2'932'896.0) * day_seconds);
  return date::format(seconds % day_seconds == 0 ? "%F" : "%F %T",
                      date::sys_seconds(std::chrono::seconds(seconds)));
}

}  // namespace noisefloor
