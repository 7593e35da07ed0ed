#pragma once

#include <vector>

#include "engine/base/cell.h"

namespace noisefloor {

/// How a number or a date is written, apart from its value.
struct CellStyle {
  std::string prefix;     ///< Such as "$".
  std::string suffix;     ///< Such as " €" or "%".
  std::string thousands;  ///< The mark between groups of digits, if the cell shows one.
  std::string point;      ///< The decimal mark, if the cell shows one.
  int decimals = 0;       ///< The fewest digits after it.
  /// For a date: strftime's %Y %y %m %d %b %B %a %A %H %I %M %S %p, with %1 and %2 for two numbers
  /// of which either may be the month.
  std::string date;
  bool is_unpadded = false;  ///< Whether a day or a month may have one digit.

  /// One text for each style, from which from_key restores it.
  std::string key() const;
  static CellStyle from_key(std::string_view key);

  /// `number` is a multiple of `step`, which is 1 or 5 times a power of ten.
  std::string write_number(double number, double step) const;
  std::string write_date(double days, DateOrder order) const;
  /// The finest difference in days that write_date shows.
  double date_step() const;
};

/// The style of a number or a date. It depends on this cell alone.
CellStyle style_of(const Cell& cell);

/// One style for a column whose cells have these, the commonest first.
CellStyle common_style(const std::vector<CellStyle>& styles);

}  // namespace noisefloor
