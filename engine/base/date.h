#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace noisefloor {

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool is_letter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }

enum class DateOrder { unknown, day_first, month_first };

/// A date as it was written. For one like 03/04/2020, the column's DateOrder decides which number
/// is the month.
struct Date {
  std::int16_t year = 0;
  std::int8_t month = 0;  ///< The first number, if is_ambiguous.
  std::int8_t day = 0;
  bool is_ambiguous : 1 = false;
  bool has_short_year : 1 = false;  ///< Whether it has two digits, and so is from 1969 to 2068.
  std::uint32_t seconds : 17 = 0;

  /// Days since 1970, if it is a date in that order. A short year lies in the hundred years that
  /// end with `last_year`, if that is given.
  std::optional<double> days(DateOrder order, std::optional<int> last_year = {}) const;
};

/// 2020-01-31, 31.01.2020, 1/31/20, 31Jan2020, Jan 31, 2020 or 2020年1月31日, with or without a
/// time; or a month, such as 2020-01, which is taken as its first day. A time zone is ignored.
std::optional<Date> parse_date(std::string_view written);

/// Days since 1970 as 2020-01-31, with the time unless it is midnight.
std::string format_date(double days);

int current_year();

}  // namespace noisefloor
