#pragma once

#include <algorithm>

#include "engine/base/date.h"

namespace noisefloor {

/// The zeros that make a code differ from its value, as in 007 and 250.10. Other numbers have none.
struct Padding {
  std::uint8_t width = 0;  ///< The characters in all.
  std::uint8_t decimals = 0;

  /// `number` with these zeros, and with a point for its decimal mark.
  std::string write(double number) const;
};

/// A cell, read without regard to its column.
struct Cell {
  enum class Type : std::uint8_t { missing, number, date, word };

  std::string_view text;  ///< Empty for a number that the file holds in binary. See `written`.
  Type type = Type::missing;
  bool is_formatted = false;  ///< A number with formatting, such as $1,200, (3.50) or 12%.
  double number = 0;
  Date date;
  Padding padding;
  /// A whole number that is no quantity: it has a leading zero, or is in a column of strings.
  bool is_code = false;
  bool is_value_label = false;  ///< A word that stands for `number`, as SPSS and Stata have them.
  std::uint8_t currency = 0;    ///< A hash of its currency's sign, or 0.

  bool is_missing() const { return type == Type::missing; }
  bool is_number() const { return type == Type::number; }
  bool has_value() const { return is_number() || is_value_label; }

  /// The number, or for a date a code that stays the same if its day and month are swapped.
  double as_number() const {
    const auto [low, high] = std::minmax(date.month, date.day);
    return is_number() ? number + 0.0 : ((date.year * 32.0 + low) * 32 + high) * 1e5 + date.seconds;
  }

  std::string written() const { return text.empty() ? canonical() : std::string(text); }

  /// Equal for cells that differ only in case, in spaces, in a final full stop, or in how a number
  /// is written. 1.0 is 1, but a code keeps its padding.
  std::string canonical() const;
  /// The same, written into `buffer`, for loops that cannot afford to allocate a string.
  std::string_view canonical(std::string& buffer) const;
  /// The same without the padding: 007 is 7.
  std::string by_value() const { return is_number() ? Padding().write(number) : canonical(); }
};

/// Which characters may be the decimal separator.
struct DecimalMarks {
  bool point = true;
  bool comma = true;
  bool prefers_comma = false;  ///< Whether 1,234 is a fraction where both are allowed.
};

/// The result depends on this cell alone. If the rows voted on a format, one record could change
/// how all the others are read.
Cell parse_cell(std::string_view text, DecimalMarks marks = {});

/// Like parse_cell, but a marker of a missing value, such as "NA", is read as a word.
Cell parse_name(std::string_view text);

}  // namespace noisefloor
