#pragma once

#include <unordered_map>

#include "engine/data/preparation.h"
#include "engine/data/table/column.h"
#include "engine/privacy/noisy_scale.h"

namespace noisefloor {

/// A noisy count of each type of cell in a column.
struct Vote {
  enum Type : std::uint8_t {
    missing,
    small_whole,  ///< From −20 to 20, as classes are.
    whole,
    fraction,
    plain_date,
    loose_date,  ///< One that can be read with the day or the month first.
    day_first,
    month_first,
    word,
    prose,
    type_count
  };

  std::vector<double> counts = std::vector<double>(type_count);
  double noise = 0;
  double units = 0;  ///< A noisy count of them.

  /// The commonest type but `missing`.
  Type top() const;
  bool is_clear(Type type) const { return counts[type] > 3 * noise; }
  double present() const;
  Column::Kind kind() const;
  DateOrder date_order() const;
};

/// One cell of each unit, and the noisy questions that can be asked of those.
class ColumnCensus {
 public:
  /// `given` has the column's name, and whatever the user's schema says of it.
  explicit ColumnCensus(Column given) : given_(std::move(given)) {}

  /// For an input, whose numbers need no more digits than a float has: that halves its memory.
  void keep_floats(std::size_t units) { float_room_ = units; }

  void add(const Cell& cell);

  const Column& given() const { return given_; }

  Vote vote(double units, Queries& queries, double share) const;

  /// Of the numbers, or of the dates in that order.
  std::optional<Scale> scale(std::optional<DateOrder> dates, double count, Queries& queries,
                             double share) const;

  enum class Naming { canonical, as_classes, as_groups };

  /// The values that enough units have. Classes and groups keep their spelling.
  Queries::Selection values(Naming naming, Queries& queries, double share,
                            double delta_share) const;

  /// The classes of a label, in their order. With `count`, the cells may be quantities instead, and
  /// it gives nothing unless a few classes cover most of them. Otherwise it refuses fewer than two.
  std::vector<std::string> classes(std::optional<double> count, double epsilon, Queries& queries,
                                   double share) const;

 private:
  struct TextHash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  Queries::Counts counts(Naming naming) const;
  void note_spelling(std::string_view text);

  Column given_;
  std::vector<double> types_ = std::vector<double>(Vote::type_count);
  std::vector<double> numbers_;
  std::vector<float> floats_;
  std::optional<std::size_t> float_room_;
  std::vector<Date> dates_;
  std::unordered_map<std::string, std::int64_t, TextHash, std::equal_to<>> spellings_;
};

inline constexpr const char* missing_group = "(missing)";

/// The shares of the thresholds' δ.
inline constexpr double classes_delta = 0.4;
inline constexpr double categories_delta = 0.4;
inline constexpr double other_names_delta = 0.1;

}  // namespace noisefloor
