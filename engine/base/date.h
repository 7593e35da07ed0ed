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
  std::uint32_t seconds : 17 = 0;

  /// Days since 1970, if it is a date in that order.
  std::optional<double> days(DateOrder order) const;
};

/// 2020-01-31, 31.01.2020, 1/31/20, 31 Jan 2020 or Jan 31, 2020, with or without a time. A time
/// zone is ignored.
std::optional<Date> parse_date(std::string_view text);

/// Days since 1970 as 2020-01-31, with the time unless it is midnight.
std::string format_date(double days);

}  // namespace noisefloor
