#include "engine/privacy/statistics/noisy_column.h"

#include <numeric>

#include "engine/base/category_index.h"
#include "engine/data/records/label_set.h"
#include "engine/spec/data_summary.h"

namespace noisefloor {
namespace {

/// The other label of a usual pair, such as "yes" for "no"; empty if `name` is in no such pair.
std::string opposite_label(const std::string& name) {
  constexpr std::array<std::string_view, 22> pairs{
      "0",     "1",    "no",       "yes",      "No",       "Yes",     "NO", "YES",
      "false", "true", "False",    "True",     "FALSE",    "TRUE",    "n",  "y",
      "N",     "Y",    "negative", "positive", "Negative", "Positive"};
  const std::size_t place = std::ranges::find(pairs, name) - pairs.begin();
  return place == pairs.size() ? "" : std::string(pairs.at(place ^ 1));
}

Queries::Counts exact_counts(const ColumnContributions& column, Naming naming) {
  Queries::Counts counts;
  std::unordered_map<double, std::int64_t> numbers;
  for (const double number : column.numbers) ++numbers[number];
  std::unordered_map<float, std::int64_t> floats;
  for (const float number : column.floats) ++floats[number];
  // The shortest decimal form of the float is taken to be what the file said.
  for (const auto& [number, count] : floats)
    numbers[*parse_number(fmt::format("{}", number))] += count;

  for (const auto& [number, count] : numbers)
    counts[fmt::format("{}", number)] += static_cast<double>(count);
  for (const auto& [number, padding] : column.padded) ++counts[padding.write(number)];
  for (const auto& [spelling, count] : column.spellings) {
    if (naming != Naming::as_classes && is_class_mark(spelling)) continue;
    counts[naming == Naming::canonical ? parse_name(spelling).canonical() : spelling] +=
        static_cast<double>(count);
  }
  if (naming == Naming::as_groups && column.types[TypeCounts::missing] > 0)
    counts[missing_group] += column.types[TypeCounts::missing];
  return counts;
}

std::vector<double> values_of(const ColumnContributions& column, std::optional<DateOrder> dates) {
  std::vector<double> values;
  if (!dates) {
    values.assign(column.floats.begin(), column.floats.end());
    values.insert(values.end(), column.numbers.begin(), column.numbers.end());
    values.insert(values.end(), column.labelled.begin(), column.labelled.end());
    for (const auto& [number, padding] : column.padded) values.push_back(number);
  }

  for (std::size_t i = 0; dates && i < column.dates.size(); ++i) {
    if (const auto days = column.dates[i].days(*dates, column.given.last_year))
      values.push_back(*days);
  }
  if (column.given.min || column.given.max) {
    for (double& value : values) value = column.given.bounded(value);
  }
  return values;
}

}  // namespace

TypeCounts::Type TypeCounts::top() const {
  return static_cast<Type>(std::max_element(counts.begin() + 1, counts.end()) - counts.begin());
}

double TypeCounts::present() const {
  if (!is_significant(missing)) return units;
  double significant = 0;
  for (int type = 1; type < type_count; ++type)
    significant += is_significant(static_cast<Type>(type)) ? counts[type] : 0;
  return std::max({units - counts[missing], significant, 1.0});
}

Column::Kind TypeCounts::kind() const {
  using enum Column::Kind;
  const auto is_common = [&](Type type) {
    return is_significant(type) && 5 * counts[type] > present();
  };
  if (counts[missing] > counts[top()] && (!is_significant(top()) || 50 * present() <= units))
    return ignore;
  // If the noise hides every type, choose between the two kinds that can take any cell.
  if (!is_significant(top()))
    return std::max({counts[small_whole], counts[whole], counts[fraction]}) >
                   std::max(counts[word], counts[prose])
               ? number
               : category;
  // Numbers mixed with many words are codes, such as ticket numbers.
  // So are those of which some have a leading zero, such as ZIP codes.
  const bool has_codes = counts[code] > std::max(4.5 * noise, 0.02 * present());
  if (top() <= fraction)
    return is_common(word) || (has_codes && top() != fraction) ? category : number;
  if (top() < word) return is_common(word) ? category : date;
  return top() == prose || is_common(prose) ? text : category;
}

DateOrder TypeCounts::date_order() const {
  if (top() == plain_date && !is_significant(day_first) && !is_significant(month_first))
    return DateOrder::unknown;
  return counts[day_first] > counts[month_first] ? DateOrder::day_first : DateOrder::month_first;
}

std::optional<Scale> column_scale(const ColumnContributions& column, std::optional<DateOrder> dates,
                                  double count, Queries& queries, double share) {
  return noisy_scale(values_of(column, dates), count, queries, share);
}

Ramps column_ramps(const ColumnContributions& cells, const Column& column, double count,
                   Queries& queries, double share) {
  const bool is_date = column.kind == Column::Kind::date;
  std::vector<double> values =
      values_of(cells, is_date ? std::optional(column.order) : std::nullopt);
  for (double& value : values) value = column.standardised(column.bounded(value));
  // A cell that has no value is encoded as 0.
  values.resize(std::llround(std::accumulate(cells.types.begin(), cells.types.end(), 0.0)));
  return noisy_ramps(values, count, queries, share);
}

std::vector<double> noisy_counts(const ColumnContributions& column,
                                 const std::vector<std::string>& names, Queries& queries,
                                 double share) {
  const CategoryIndex places(names, CategoryIndex::Zeros::as_listed);
  std::vector<double> counts(names.size());
  std::string scratch;
  for (const auto& [name, count] : exact_counts(column, Naming::as_classes)) {
    if (const std::int64_t place = places.find(parse_name(name), scratch); place >= 0)
      counts[place] += count;
  }
  return queries.sums(std::move(counts), 1, share);
}

Queries::Selection common_values(const ColumnContributions& column, Naming naming, Queries& queries,
                                 double share, double delta_share) {
  return queries.select(exact_counts(column, naming), share, delta_share);
}

std::vector<std::string> common_classes(const ColumnContributions& column,
                                        std::optional<double> count, double epsilon,
                                        Queries& queries, double share) {
  Queries::Counts exact = exact_counts(column, Naming::as_classes);
  auto [kept, threshold] = queries.select(exact, share, classes_delta);
  if (!kept.contains("+")) kept.erase("-");
  std::vector<std::string> names;
  double covered = 0;
  for (const auto& [name, noisy] : kept) {
    names.push_back(name);
    covered += noisy;
  }
  names = as_classes(names);
  if (count && (names.size() < 2 || names.size() > max_inferred_classes || covered < 0.7 * *count))
    return {};
  if (names.size() == 1 && !opposite_label(names[0]).empty())
    return as_classes({names[0], opposite_label(names[0])});
  if (names.size() >= 2) return names;

  // The message is for the owner, and so may be exact.
  std::vector<double> sizes{1, 1};
  for (const auto& [name, size] : exact) sizes.push_back(size);
  std::ranges::sort(sizes, std::greater());
  const double enough = round_up(epsilon * std::max(1.4 * threshold / sizes[1], 1.5), 1);
  refuse_key(
      "data.schema",
      "the data is too small to name two classes of {} under noise: a class needs about {} "
      "members at this ε, and the second largest has {}. If the classes are public "
      R"(knowledge, declare them in data.schema, as [{{"name": {}, "categories": [...]}}]{}. If it is a quantity, set data.task to "regression")",
      in_quotes(column.given.name), format_count(std::llround(1.3 * threshold)),
      format_count(std::llround(sizes[1])), in_quotes(column.given.name),
      enough <= 10 ? fmt::format("; or else ε = {} would do", format_number(enough)) : "");
}

}  // namespace noisefloor
