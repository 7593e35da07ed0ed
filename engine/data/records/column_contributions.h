#pragma once

#include "engine/base/record_files.h"
#include "engine/base/text.h"
#include "engine/spec/schema.h"

namespace noisefloor {

inline constexpr const char* missing_group = "(missing)";

/// One cell from each unit. The noisy preparation computes the column's statistics from them.
struct ColumnContributions {
  enum Type : std::uint8_t {
    missing,
    small_whole,  ///< From −20 to 20, so it could be a class label.
    whole,
    fraction,
    plain_date,
    ambiguous_date,  ///< One that can be read with the day or the month first.
    day_first,
    month_first,
    word,
    prose,
    code,  ///< See Cell::is_code.
    type_count
  };

  void add(const Cell& cell);

  Column given;  ///< The column's name, and whatever the user's schema says of it.
  /// Set for an input column, to the floats to reserve. Floats take half the memory of `numbers`.
  std::optional<std::size_t> float_capacity;
  std::vector<double> types = std::vector<double>(type_count);  ///< A count of each Type.
  LargeVector<double> numbers;
  LargeVector<float> floats;
  LargeVector<std::pair<double, Padding>> padded;  ///< Numbers such as 007 and 250.10.
  LargeVector<double>
      labelled;  ///< The numbers behind value labels. The labels are in `spellings`.
  LargeVector<Date> dates;
  TextMap<std::int64_t> spellings;
};

/// A cell with more bytes than this is not counted as a category.
inline constexpr std::size_t longest_name = 200;

ColumnContributions::Type type_of(const Cell& cell);

}  // namespace noisefloor
