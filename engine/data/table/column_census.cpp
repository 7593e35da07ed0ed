#include "engine/data/table/column_census.h"

#include <algorithm>

#include "engine/base/text.h"
#include "engine/data/label_set.h"

namespace noisefloor {
namespace {

using enum Vote::Type;

/// A longer cell is nobody's category.
constexpr std::size_t longest_name = 200;

Vote::Type type_of(const Cell& cell) {
  if (cell.is_missing()) return missing;
  if (cell.is_number()) {
    return cell.number != std::floor(cell.number) ? fraction
           : std::abs(cell.number) <= 20          ? small_whole
                                                  : whole;
  }
  if (cell.type == Cell::Type::word) {
    // Scripts that have no spaces count by their length.
    return cell.text.size() >= 64 || std::ranges::count(cell.text, ' ') >= 4 ? prose : word;
  }
  if (cell.date.days(DateOrder::unknown)) return cell.date.is_loose ? loose_date : plain_date;
  const bool by_day = cell.date.days(DateOrder::day_first).has_value();
  return by_day && cell.date.days(DateOrder::month_first) ? loose_date
         : by_day                                         ? day_first
                                                          : month_first;
}

/// The other of a pair that always comes together, spelt as `name` is; or nothing.
std::string partner_of(const std::string& name) {
  constexpr std::array<std::string_view, 22> pairs{
      "0",     "1",    "no",       "yes",      "No",       "Yes",     "NO", "YES",
      "false", "true", "False",    "True",     "FALSE",    "TRUE",    "n",  "y",
      "N",     "Y",    "negative", "positive", "Negative", "Positive"};
  const std::size_t place = std::ranges::find(pairs, name) - pairs.begin();
  return place == pairs.size() ? "" : std::string(pairs.at(place ^ 1));
}

}  // namespace

Vote::Type Vote::top() const {
  return static_cast<Type>(std::max_element(counts.begin() + 1, counts.end()) - counts.begin());
}

double Vote::present() const {
  if (!is_clear(missing)) return units;
  double clear = 0;
  for (int type = 1; type < type_count; ++type)
    clear += is_clear(static_cast<Type>(type)) ? counts[type] : 0;
  return std::max({units - counts[missing], clear, 1.0});
}

Column::Kind Vote::kind() const {
  using enum Column::Kind;
  const auto is_plain = [&](Type type) { return is_clear(type) && 5 * counts[type] > present(); };
  if (counts[missing] > counts[top()] && (!is_clear(top()) || 50 * present() <= units))
    return ignore;
  // Where nothing stands out, the choice is between the two kinds that can take any cell.
  if (!is_clear(top()))
    return std::max({counts[small_whole], counts[whole], counts[fraction]}) >
                   std::max(counts[word], counts[prose])
               ? number
               : category;
  // Many words among numbers make codes, such as those of tickets.
  if (top() <= fraction) return is_plain(word) ? category : number;
  if (top() < word) return date;
  return top() == prose || is_plain(prose) ? text : category;
}

DateOrder Vote::date_order() const {
  if (top() == plain_date && !is_clear(day_first) && !is_clear(month_first))
    return DateOrder::unknown;
  return counts[day_first] > counts[month_first] ? DateOrder::day_first : DateOrder::month_first;
}

void ColumnCensus::note_spelling(std::string_view text) {
  if (text.size() > longest_name) return;
  if (text.size() > 1 && text.ends_with('.')) text = trimmed(text.substr(0, text.size() - 1));
  const auto found = spellings_.find(text);
  ++(found != spellings_.end() ? found : spellings_.emplace(text, 0).first)->second;
}

void ColumnCensus::add(const Cell& cell) {
  ++types_[type_of(cell)];
  if (cell.is_number()) {
    const double size = std::abs(cell.number);
    if (!float_room_ || size > 0x1p24 || (size > 0 && size < 1e-30))
      return numbers_.push_back(cell.number + 0.0);
    if (floats_.empty()) floats_.reserve(*float_room_);
    return floats_.push_back(static_cast<float>(cell.number + 0.0));
  }
  if (cell.type == Cell::Type::date) dates_.push_back(cell.date);
  if (!cell.is_missing() || is_class_mark(cell.text)) note_spelling(cell.text);
}

Vote ColumnCensus::vote(double units, Queries& queries, double share) const {
  return {queries.sums(types_, 1, share), queries.noise(share), units};
}

std::optional<Scale> ColumnCensus::scale(std::optional<DateOrder> dates, double count,
                                         Queries& queries, double share) const {
  std::vector<double> values;
  if (!dates) {
    values.assign(floats_.begin(), floats_.end());
    values.insert(values.end(), numbers_.begin(), numbers_.end());
  }

  for (std::size_t i = 0; dates && i < dates_.size(); ++i) {
    if (const auto days = dates_[i].days(*dates)) values.push_back(*days);
  }
  if (given_.min || given_.max) {
    for (double& value : values) value = given_.bounded(value);
  }
  return noisy_scale(values, count, queries, share);
}

Queries::Counts ColumnCensus::counts(Naming naming) const {
  Queries::Counts counts;
  std::unordered_map<double, std::int64_t> numbers;
  for (const double number : numbers_) ++numbers[number];
  std::unordered_map<float, std::int64_t> floats;
  for (const float number : floats_) ++floats[number];
  // The fewest digits that make the float are those that were written.
  for (const auto& [number, count] : floats)
    numbers[*parse_number(fmt::format("{}", number))] += count;

  for (const auto& [number, count] : numbers)
    counts[fmt::format("{}", number)] += static_cast<double>(count);
  for (const auto& [spelling, count] : spellings_) {
    if (naming != Naming::as_classes && is_class_mark(spelling)) continue;
    counts[naming == Naming::canonical ? parse_name(spelling).canonical() : spelling] +=
        static_cast<double>(count);
  }
  if (naming == Naming::as_groups && types_[missing] > 0) counts[missing_group] += types_[missing];
  return counts;
}

Queries::Selection ColumnCensus::values(Naming naming, Queries& queries, double share,
                                        double delta_share) const {
  return queries.select(counts(naming), share, delta_share);
}

std::vector<std::string> ColumnCensus::classes(std::optional<double> count, double epsilon,
                                               Queries& queries, double share) const {
  Queries::Counts exact = counts(Naming::as_classes);
  auto [kept, threshold] = queries.select(exact, share, classes_delta);
  if (!kept.contains("+")) kept.erase("-");
  std::vector<std::string> names;
  double covered = 0;
  for (const auto& [name, noisy] : kept) {
    names.push_back(name);
    covered += noisy;
  }
  names = as_classes(names);
  if (count && (names.size() < 2 || names.size() > 100 || covered < 0.7 * *count)) return {};
  if (names.size() == 1 && !partner_of(names[0]).empty())
    return as_classes({names[0], partner_of(names[0])});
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
      in_quotes(given_.name), format_count(std::llround(1.3 * threshold)),
      format_count(std::llround(sizes[1])), in_quotes(given_.name),
      enough <= 10 ? fmt::format("; or else ε = {} would do", format_number(enough)) : "");
}

}  // namespace noisefloor
