#pragma once

#include <algorithm>
#include <cstdint>

#include "engine/data/table/date.h"

namespace noisefloor {

/// A cell, read without regard to its column.
struct Cell {
  enum class Type : std::uint8_t { missing, number, date, word };

  std::string_view text;
  Type type = Type::missing;
  bool is_dressed = false;  ///< A number that is more than digits, a sign, a mark and an exponent.
  double number = 0;
  Date date;

  bool is_missing() const { return type == Type::missing; }
  bool is_number() const { return type == Type::number; }

  /// A number, or a date as a number that is the same with its day and its month either way round.
  double as_number() const {
    const auto [low, high] = std::minmax(date.month, date.day);
    return is_number() ? number + 0.0 : ((date.year * 32.0 + low) * 32 + high) * 1e5 + date.seconds;
  }

  /// Equal for cells that differ only in how a number is written, in case, in spaces, or in a final
  /// full stop.
  std::string canonical() const;
  /// The same, in `room`, for loops that cannot afford a new string.
  std::string_view canonical(std::string& room) const;
};

/// Which marks a number's fraction may follow.
struct DecimalMarks {
  bool point = true;
  bool comma = true;
  bool prefers_comma = false;  ///< For 1,234, where both are allowed.
};

/// How a cell is read depends on that cell alone. A vote among the rows would let one record change
/// all the others.
Cell parse_cell(std::string_view text, DecimalMarks marks = {});

/// A cell that stands for itself even if it looks like a mark for a missing value.
Cell parse_name(std::string_view text);

}  // namespace noisefloor
