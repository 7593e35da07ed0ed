#include "engine/base/date.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <sstream>

#include <date/date.h>
#include <fmt/format.h>

#include "engine/base/text.h"
#include "engine/base/unicode.h"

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
                                                         {"b n n", "%b %d %y"},
                                                         {"Y-n", "%Y %m %d"},
                                                         {"Y/n", "%Y %m %d"},
                                                         {"Y b", "%Y %b %d"},
                                                         {"n/Y", "%m %Y %d"},
                                                         {"n-Y", "%m %Y %d"},
                                                         {"b Y", "%b %Y %d"}});

/// Rewrites a date from China, Japan or Korea with hyphens, and takes off a weekday's name.
std::string in_latin_form(std::string_view written) {
  std::string text(written);
  using Replacement = std::pair<std::string_view, std::string_view>;
  constexpr auto units = std::to_array<Replacement>(
      {{"年", "-"}, {"년", "-"}, {"月", "-"}, {"월", "-"}, {"日", " "}, {"일", " "}});
  for (std::size_t i = 0; i < units.size() && !is_ascii(text); ++i) {
    const auto& [unit, mark] = units.at(i);
    if (const std::size_t at = text.find(unit); at != std::string::npos)
      text.replace(at, unit.size(), mark);
  }
  if (is_letter(text[0])) {
    const std::string word = lower_case(text.substr(0, text.find_first_of(" ,.")));
    for (const std::string_view day :
         {"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}) {
      if (word.size() >= 3 && day.starts_with(word))
        text.erase(0, text.find_first_not_of(" ,.", word.size()));
    }
  }
  // SAS writes 26APR2020:10:30:00.
  if (const std::size_t colon = text.find(':'); (colon == 7 || colon == 9) && is_digit(text[1]) &&
                                                is_letter(text[2]) && is_letter(text[4]) &&
                                                is_digit(text[5]))
    text[colon] = ' ';
  return std::string(trimmed(text));
}

/// The shape of a date, and its fields with spaces between them: "Jan. 31, 2020" gives "b n Y" and
/// "Jan 31 2020". Beside a month's name, any punctuation counts as a space.
std::pair<std::string, std::string> simplified(std::string_view text) {
  constexpr std::string_view marks = "-/. ,";
  const bool has_name = std::ranges::any_of(text, is_letter);
  std::string shape;
  std::string plain;
  for (std::string_view rest = text; !rest.empty();) {
    const bool is_number = is_digit(rest[0]);
    const std::string_view field(rest.begin(),
                                 std::ranges::find_if_not(rest, is_number ? is_digit : is_letter));
    if (field.empty()) return {};
    rest.remove_prefix(field.size());
    for (const std::string_view ordinal : {"st", "nd", "rd", "th"}) {
      if (is_number && rest.starts_with(ordinal)) rest.remove_prefix(2);
    }
    const std::string_view mark = rest.substr(0, rest.find_first_not_of(marks));
    rest.remove_prefix(mark.size());
    shape += !is_number ? 'b' : field.size() == 4 ? 'Y' : field.size() <= 2 ? 'n' : '?';
    plain += !is_number && lower_case(field) == "sept" ? "sep" : field;
    if (rest.empty()) break;
    shape += has_name ? " " : trimmed(mark);
    plain += ' ';
  }
  if (shape.size() == 3) {
    // A month needs a likely year, since 1234-5 is a code.
    const std::string year = shape[0] == 'Y' ? plain : plain.substr(plain.find(' ') + 1);
    return {year.starts_with("19") || year.starts_with("20") ? shape : "", plain + " 1"};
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

std::optional<double> Date::days(DateOrder order, std::optional<int> last_year) const {
  const int full_year =
      has_short_year && last_year ? *last_year - (*last_year - year % 100) % 100 : year;
  const bool swaps = is_ambiguous && order == DateOrder::day_first;
  if (is_ambiguous && order == DateOrder::unknown && month != day) return {};
  const auto whole = date::year(full_year) / int{swaps ? day : month} / int{swaps ? month : day};
  if (!whole.ok()) return {};
  return static_cast<double>(date::sys_days(whole).time_since_epoch().count()) +
         static_cast<double>(seconds) / day_seconds;
}

std::optional<Date> parse_date(std::string_view written) {
  if (written.size() < 6 || written.size() > 60) return {};
  const std::string latin = in_latin_form(written);
  const std::string_view text = latin;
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
              static_cast<std::int8_t>(unsigned{day.day()}),
              match->swapped != nullptr,
              shape.find('Y') == std::string::npos,
              *seconds};
  if (is_swapped) std::swap(result.month, result.day);
  return result;
}

std::string format_date(double days) {
  const auto seconds = std::llround(std::clamp(days, -719'000.0, 2'932'896.0) * day_seconds);
  const date::sys_seconds moment{std::chrono::seconds(seconds)};
  const auto midnight = date::floor<date::days>(moment);
  const date::year_month_day day(midnight);
  const auto time = (moment - midnight).count();
  const std::string text =
      fmt::format("{:04}-{:02}-{:02}", int{day.year()}, unsigned{day.month()}, unsigned{day.day()});
  return time == 0
             ? text
             : fmt::format("{} {:02}:{:02}:{:02}", text, time / 3600, time / 60 % 60, time % 60);
}

int current_year() {
  return int{
      date::year_month_day(date::floor<date::days>(std::chrono::system_clock::now())).year()};
}

}  // namespace noisefloor
