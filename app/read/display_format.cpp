#include "app/read/display_format.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <regex>

#include "engine/base/text.h"

namespace noisefloor::helper {

DisplayFormat DisplayFormat::of(const std::string& program, const std::string& format) {
  constexpr double since_1582 = 141'428;
  constexpr double since_1960 = 3653;
  struct Rule {
    const char* program;
    std::regex pattern;
    DisplayFormat meaning;
  };
  const auto rule = [](const char* owner, const char* pattern, DisplayFormat meaning) {
    return Rule{owner, std::regex(pattern, std::regex::icase), meaning};
  };
  // A pattern with a group is of a format with leading zeros, and the group is its width.
  static const std::array rules{
      rule("SPSS", "(?:[AEJS]?DATE|QYR|MOYR|WKYR|YMDHMS).*", {86'400, since_1582}),
      rule("SPSS", R"(N(\d\d?)(?:\.0)?)", {}),
      rule("Stata", "%-?t?d.*", {1, since_1960}),
      rule("Stata", "%-?tc.*", {86'400e3, since_1960}),
      rule("Stata", "%-?tw.*", {.per_year = 52}),
      rule("Stata", "%-?tm.*", {.per_year = 12}),
      rule("Stata", "%-?tq.*", {.per_year = 4}),
      rule("Stata", "%-?th.*", {.per_year = 2}),
      rule("Stata", R"(%0(\d\d?)\.0f)", {}),
      rule("SAS", "(?:DATETIME|DATEAMPM|(?:[BE]|IS)8601D[NTXZ]|DT|MDYAMPM|NLDATM|EURDFDT).*",
           {86'400, since_1960}),
      rule("SAS",
           "(?:DATE|DDMMYY|MMDDYY|YY|MMYY|MONYY|(?:[BE]|IS)8601DA|WEEKDAT|WORDDAT|JULIAN|NLDATE|"
           "EURDF|MINGUO|NENGO).*",
           {1, since_1960}),
      rule("SAS", R"(Z(\d\d?)\.?0?)", {})};
  for (const Rule& one : rules) {
    std::smatch match;
    if (format.size() > 100 || !program.starts_with(one.program) ||
        !std::regex_match(format, match, one.pattern))
      continue;
    return match.size() > 1 ? DisplayFormat{.digits = std::min(std::stoi(match[1]), 15)}
                            : one.meaning;
  }
  return {};
}

double DisplayFormat::days(double number) const {
  if (per_year == 0) return number / per_day - days_before_1970;
  if (!(std::abs(number) < 1000.0 * per_year)) return NAN;
  const double years = std::floor(number / per_year);
  const auto part = static_cast<int>(number - years * per_year);
  const int month = per_year == 52 ? 0 : part * 12 / per_year;
  const std::chrono::sys_days first =
      std::chrono::year(1960 + static_cast<int>(years)) / (month + 1) / 1;
  return static_cast<double>(first.time_since_epoch().count()) + (per_year == 52 ? 7 * part : 0);
}

}  // namespace noisefloor::helper
