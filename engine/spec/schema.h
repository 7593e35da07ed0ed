#pragma once

#include <cmath>

#include "engine/base/cell.h"
#include "engine/base/json.h"

namespace noisefloor {

/// The commonest categories of a column that get an input of their own, unless a schema lists them.
inline constexpr std::size_t max_fitted_categories = 200;

/// A number is cut off this many deviations from its mean, so that a rare value cannot swamp the
/// rest.
inline constexpr double max_deviations = 25;

/// One entry of a schema: how a column becomes inputs. What the user leaves out is found under
/// noise, or fitted to public records.
struct Column {
  enum class Kind { number, category, date, text, identifier, ignore };

  std::string name;
  std::optional<Kind> kind;
  /// For numbers, and for dates as days since 1970. Values are clamped to the bounds.
  std::optional<double> min;
  std::optional<double> max;
  std::optional<double> mean;
  std::optional<double> scale;
  std::optional<bool> missing_flag;
  DateOrder order = DateOrder::unknown;
  std::optional<int> last_year;                        ///< See Date::days.
  std::optional<std::vector<std::string>> categories;  ///< In canonical form.
  /// The inputs that a text's words are hashed into, or the values that are no listed category.
  std::optional<std::int64_t> buckets;
  bool is_logarithmic = false;     ///< Whether x becomes sign(x)·log(1 + |x|) before it is scaled.
  bool words_are_missing = false;  ///< Whether a word among numbers is missing, not an error.
  std::vector<std::string> spellings;  ///< The categories as they were typed.
  bool is_named = false;               ///< Whether the settings name this column.

  bool is_quantity() const { return kind == Kind::number || kind == Kind::date; }
  /// Whether the user has declared all that the encoding needs, so that no noisy query is needed.
  bool is_declared() const {
    if (is_quantity()) return (min && max) || (mean && scale);
    return kind == Kind::category ? categories.has_value() : kind.has_value();
  }
  double bounded(double value) const {
    return std::clamp(value, min.value_or(-INFINITY), max.value_or(INFINITY));
  }
  /// The model's input for a value within the bounds. The entry must be complete.
  float standardised(double value) const {
    if (is_logarithmic) value = std::copysign(std::log1p(std::abs(value)), value);
    return static_cast<float>(std::clamp((value - *mean) / *scale, -3e38, 3e38));
  }
  /// A number or date within the bounds, if the cell is one.
  std::optional<double> quantity(const Cell& cell) const {
    if (kind == Kind::number)
      return cell.has_value() ? std::optional(bounded(cell.number)) : std::nullopt;
    const auto days =
        cell.type == Cell::Type::date ? cell.date.days(order, last_year) : std::nullopt;
    return days ? std::optional(bounded(*days)) : std::nullopt;
  }

  /// Throws an error that says why the cell is not a valid number or date.
  [[noreturn]] void refuse_cell(const Cell& cell) const;

  /// Fills in what follows from the rest. A number between bounds is taken as spread evenly there.
  void complete();

  /// A bound as a user writes it.
  Json written(double bound) const;
};

const std::vector<std::string>& column_kinds();
const std::string& kind_name(Column::Kind kind);

Json column_to_json(const Column& column);
/// Null is an empty schema. Refuses a wrong entry, and names its column.
std::vector<Column> schema_from_json(const Json& schema);

/// What a column is called if it has no name, or if its name may not be exported: "column 1" for
/// the first.
std::string name_by_place(std::size_t index);

/// Whether a column of this name holds free text, unless the schema says otherwise.
bool names_free_text(std::string_view name);

}  // namespace noisefloor
