#pragma once

#include <algorithm>

#include "engine/base/date.h"

namespace noisefloor {

/// A cell, read without regard to its column.
struct Cell {
  enum class Type : std::uint8_t { missing, number, date, word };

  std::string_view text;
  Type type = Type::missing;
  bool is_formatted = false;  ///< A number with formatting, such as $1,200, (3.50) or 12%.
  double number = 0;
  Date date;

  bool is_missing() const { return type == Type::missing; }
  bool is_number() const { return type == Type::number; }

  /// The number, or for a date a code that stays the same if its day and month are swapped.
  double as_number() const {
    const auto [low, high] = std::minmax(date.month, date.day);
    return is_number() ? number + 0.0 : ((date.year * 32.0 + low) * 32 + high) * 1e5 + date.seconds;
  }

  /// Equal for cells that differ only in how a number is written, in case, in spaces, or in a final
  /// full stop.
  std::string canonical() const;
  /// The same, written into `buffer`, for loops that cannot afford to allocate a string.
  std::string_view canonical(std::string& buffer) const;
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
