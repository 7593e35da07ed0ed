#include "engine/spec/schema.h"

#include <numeric>
#include <set>

#include "engine/base/error.h"
#include "engine/base/setting.h"
#include "engine/base/text.h"

namespace noisefloor {
namespace {

constexpr std::size_t max_listed_categories = 100'000;
const std::vector<std::string>& order_names() {
  static const std::vector<std::string> names{"auto", "day_first", "month_first"};
  return names;
}

std::size_t choice_index(const char* key, const Json& value,
                         const std::vector<std::string>& choices) {
  const Json word = checked({.key = key, .kind = Setting::Kind::choice, .choices = choices}, value);
  return std::ranges::find(choices, word.get<std::string>()) - choices.begin();
}

double quantity(const std::string& key, const Json& value) {
  if (value.is_string()) {
    const auto date = parse_date(value.get<std::string>());
    if (const auto days = date ? date->days(DateOrder::unknown) : std::nullopt) return *days;
    refuse("{} must be a number, or a date such as 2020-01-31, but is {}", key, describe(value));
  }
  return checked({.key = key, .least = key == "scale" ? 1e-300 : -1e300, .most = 1e300}, value);
}

void read_categories(const Json& values, Column& column) {
  if (!values.is_array() || values.size() > max_listed_categories)
    refuse("categories must be a list of at most {} values", format_count(max_listed_categories));
  column.categories.emplace();
  std::set<std::string> seen;
  for (const Json& value : values) {
    if (value.is_structured())
      refuse("a category must be text or a number, but is {}", describe(value));
    std::string spelling = value.is_string() ? value.get<std::string>() : value.dump();
    std::string name = parse_name(spelling).canonical();
    if (!seen.insert(name).second) continue;
    column.categories->push_back(std::move(name));
    column.spellings.push_back(std::move(spelling));
  }
}

Column column_from_json(const Json& entry) {
  check_keys(entry,
             {"name", "kind", "min", "max", "mean", "scale", "missing_flag", "order", "last_year",
              "categories", "buckets", "logarithmic", "words_are_missing"},
             "it");
  if (!entry.value("name", Json()).is_string()) refuse("it needs a name, in quotation marks");
  Column column{.name = entry["name"], .is_named = true};
  for (const auto& [key, value] : entry.items()) {
    if (value.is_null()) continue;
    if (key == "kind")
      column.kind = static_cast<Column::Kind>(choice_index("kind", value, column_kinds()));
    if (key == "order")
      column.order = static_cast<DateOrder>(choice_index("order", value, order_names()));
    if (key == "last_year")
      column.last_year =
          checked({.key = key, .kind = Setting::Kind::integer, .least = 1000, .most = 9999}, value)
              .get<int>();
    if (key == "min") column.min = quantity(key, value);
    if (key == "max") column.max = quantity(key, value);
    if (key == "mean") column.mean = quantity(key, value);
    if (key == "scale") column.scale = quantity(key, value);
    if (key == "missing_flag")
      column.missing_flag = checked({key, Setting::Kind::flag}, value).get<bool>();
    if (key == "buckets")
      column.buckets =
          checked({.key = key, .kind = Setting::Kind::integer, .least = 1, .most = 65'536}, value)
              .get<std::int64_t>();
    if (key == "logarithmic") column.is_logarithmic = checked({key, Setting::Kind::flag}, value);
    if (key == "words_are_missing")
      column.words_are_missing = checked({key, Setting::Kind::flag}, value);
    if (key == "categories") read_categories(value, column);
  }
  if (column.min && column.max && !(*column.min < *column.max)) refuse("min must be below max");
  if (!column.kind && column.categories) column.kind = Column::Kind::category;
  return column;
}

}  // namespace

const std::vector<std::string>& column_kinds() {
  static const std::vector<std::string> names{"number", "category",   "date",
                                              "text",   "identifier", "ignore"};
  return names;
}

const std::string& kind_name(Column::Kind kind) {
  return column_kinds().at(static_cast<std::size_t>(kind));
}

void Column::complete() {
  if (kind == Kind::text) buckets = buckets.value_or(512);
  if (!is_quantity()) return;
  if (min && max) {
    mean = mean.value_or(std::midpoint(*min, *max));
    scale = scale.value_or((*max - *min) / std::sqrt(12.0));
  }
  missing_flag = missing_flag.value_or(false);
}

void Column::refuse_cell(const Cell& cell) const {
  if (kind == Kind::date && cell.type == Cell::Type::date) {
    refuse_key("data.date_order",
               R"({} in column {} {}; set data.date_order to "day_first" or "month_first")",
               in_quotes(cell.text), in_quotes(name),
               order == DateOrder::unknown ? "can be read two ways"
                                           : "is no date in the order of the others");
  }
  refuse(
      "column {} holds {}s, but this cell is {}; correct it, leave it empty, or change the "
      "column's kind",
      in_quotes(name), kind_name(*kind), in_quotes(cell.written()));
}

Json Column::written(double bound) const {
  return kind == Kind::date ? Json(format_date(bound)) : Json(bound);
}

Json column_to_json(const Column& column) {
  Json entry{{"name", column.name}};
  if (column.kind) entry["kind"] = kind_name(*column.kind);
  if (column.is_quantity() || !column.kind) {
    if (column.min) entry["min"] = column.written(*column.min);
    if (column.max) entry["max"] = column.written(*column.max);
    if (column.mean) entry["mean"] = *column.mean;
    if (column.scale) entry["scale"] = *column.scale;
    if (column.missing_flag) entry["missing_flag"] = *column.missing_flag;
    if (column.is_logarithmic) entry["logarithmic"] = true;
    if (column.words_are_missing) entry["words_are_missing"] = true;
    if (column.last_year && column.kind != Column::Kind::number)
      entry["last_year"] = *column.last_year;
    if (column.order != DateOrder::unknown)
      entry["order"] = order_names().at(static_cast<std::size_t>(column.order));
  }
  if (column.kind == Column::Kind::category && column.categories)
    entry["categories"] = column.spellings.empty() ? *column.categories : column.spellings;
  if (column.buckets &&
      (column.kind == Column::Kind::text || column.kind == Column::Kind::category))
    entry["buckets"] = *column.buckets;
  return entry;
}

std::vector<Column> schema_from_json(const Json& schema) {
  if (!schema.is_null() && !schema.is_array())
    refuse_key("data.schema", "data.schema must be a list of columns, but is {}", describe(schema));
  std::vector<Column> columns;
  for (const Json& entry : schema) {
    try {
      columns.push_back(column_from_json(entry));
    } catch (const InputError& error) {
      const Json name = entry.is_object() ? entry.value("name", Json()) : Json();
      refuse_key("data.schema", "data.schema, column {}: {}",
                 name.is_string() ? in_quotes(name.get<std::string>())
                                  : std::to_string(columns.size() + 1),
                 error.what());
    }
  }
  return columns;
}

std::string name_by_place(std::size_t index) { return fmt::format("column {}", index + 1); }

bool names_free_text(std::string_view name) { return lower_case(name) == "text"; }

}  // namespace noisefloor
