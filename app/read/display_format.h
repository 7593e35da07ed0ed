#pragma once

#include <string>

namespace noisefloor::helper {

/// What a variable's format in SPSS, Stata or SAS says of its numbers.
struct DisplayFormat {
  /// For a date: days since 1970 are the number divided by `per_day`, less `days_before_1970`.
  double per_day = 0;
  double days_before_1970 = 0;
  int per_year = 0;  ///< For Stata's weeks, months, quarters and half-years since 1960.
  int digits = 0;    ///< For a format that shows leading zeros.

  /// `program` is "SPSS", "Stata", or starts with "SAS".
  static DisplayFormat of(const std::string& program, const std::string& format);

  bool is_date() const { return per_day > 0 || per_year > 0; }
  double days(double number) const;
};

}  // namespace noisefloor::helper
