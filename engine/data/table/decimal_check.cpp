#include "engine/data/table/decimal_check.h"

#include "engine/base/error.h"
#include "engine/base/text.h"

namespace noisefloor {

bool DecimalCheck::add(std::string_view text) {
  if (text.find_first_of(".,") == std::string_view::npos) return false;
  const Cell by_point = parse_cell(text, {.comma = false});
  const Cell by_comma = parse_cell(text, {.point = false});
  if (by_point.number == by_comma.number) return false;
  const bool has_comma = by_comma.is_number() && parse_cell(text, marks_).number == by_comma.number;
  const bool is_either = by_point.is_number() && by_comma.is_number();
  (is_either ? guessed_ : needs_).at(has_comma ? 1 : 0) = text;
  for (const std::size_t mark : {0, 1}) {
    if (needs_.at(mark).empty() || guessed_.at(1 - mark).empty()) continue;
    refuse_key(
        "data.decimal",
        R"(it has both {} and {}, so the second can be read two ways; set data.decimal to "point" or "comma")",
        in_quotes(needs_.at(mark)), in_quotes(guessed_.at(1 - mark)));
  }
  // Between commas, 1.234 is a fraction and $1,234 is not.
  const bool is_doubtful =
      is_either &&
      (doubts_points_ || (text.find(',') != std::string_view::npos && by_point.currency == 0));
  if (is_doubtful && doubtful_.empty()) doubtful_ = text;
  return is_doubtful;
}

std::string DecimalCheck::doubt() const {
  if (doubtful_.empty() || is_settled()) return {};
  return fmt::format(
      R"({} can be read two ways; set data.decimal to "point" if it is {}, or to "comma" if it is {})",
      in_quotes(doubtful_), parse_cell(doubtful_, {.comma = false}).number,
      parse_cell(doubtful_, {.point = false}).number);
}

}  // namespace noisefloor
