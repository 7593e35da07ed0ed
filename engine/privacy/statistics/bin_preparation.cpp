#include <numeric>

#include "engine/data/records/persons.h"
#include "engine/data/table/bin_index.h"
#include "engine/data/table/cell_contributions.h"
#include "engine/data/table/table_contributions.h"
#include "engine/privacy/statistics/noisy_column.h"
#include "engine/privacy/statistics/noisy_ranges.h"
#include "engine/privacy/statistics/preparation.h"

namespace noisefloor {
namespace {

using enum Column::Kind;
using Tallies = std::vector<CellContributions::Tally>;
using Named = std::vector<std::pair<std::string, double>>;

// The weights of a column's queries, by which the budget is divided among them.
constexpr double category_weight = 1;
constexpr double values_weight = 0.4;
constexpr double style_weight = 0.15;
constexpr double step_weight = 0.15;
constexpr double ranges_weight = 1.25;

constexpr double types_share = 0.12;
constexpr double values_delta = 0.7;
constexpr double styles_delta = 0.2;

Named commonest_first(const Queries::Counts& counts) {
  Named named(counts.begin(), counts.end());
  std::ranges::stable_sort(named, std::greater(), &Named::value_type::second);
  named.resize(std::min(named.size(), max_fitted_categories));
  return named;
}

double sum_of(const std::vector<double>& counts) {
  return std::accumulate(counts.begin(), counts.end(), 0.0);
}

/// Finds each column's bins. Every choice here follows from the settings, the header and earlier
/// answers: the rows are reached only through `queries_`.
class BinPreparation {
 public:
  BinPreparation(const CellContributions& table, Queries& queries, DataSummary& prepared)
      : table_(table),
        queries_(queries),
        prepared_(prepared),
        units_(static_cast<double>(prepared.train_records)),
        types_(table.given.size()) {}

  void run() {
    const std::vector<std::size_t> places = public_columns();
    std::vector<std::size_t> used = places;
    std::erase_if(used, [&](std::size_t i) {
      const auto kind = table_.given[i].kind;
      return kind == ignore || kind == identifier || kind == text;
    });
    if (used.size() > max_binned_columns)
      refuse_key("data.schema",
                 "synthesis takes up to {} columns, but the table has {}; set the kind of the "
                 "others to \"ignore\"",
                 format_count(max_binned_columns), format_count(std::ssize(used)));
    used_ = static_cast<double>(used.size());
    for (const std::size_t i : used) count_types(i);

    BinnedTable binned{.last = places.size(), .separator = table_.layout.separator};
    // A header that is only guessed could be somebody's record, so its names decide nothing.
    binned.has_header = table_.layout.has_header && prepared_.has_confirmed_names;
    for (const Column& given : table_.given)
      prepared_.columns.push_back({.name = given.name, .kind = kind_name(ignore)});
    for (const std::size_t i : places) {
      if (i == table_.label && (prepared_.has_confirmed_names || !table_.spec.label.is_null()))
        binned.last = binned.columns.size();
      BinnedColumn& column = binned.columns.emplace_back(
          std::ranges::binary_search(used, i) ? find_bins(i)
                                              : BinnedColumn{.kind = *table_.given[i].kind});
      column.name =
          binned.has_header ? table_.given[i].name : name_by_place(binned.columns.size() - 1);
      prepared_.columns[i].kind = kind_name(column.kind);
      if (column.is_kept()) prepared_.columns[i].values = counted(std::ssize(column.shares), "bin");
    }
    finish(binned);
  }

 private:
  /// A key of JSON Lines is public only if the settings name it, or if enough units have it.
  std::vector<std::size_t> public_columns() {
    const auto is_named = [&](std::size_t i) { return table_.given[i].is_named; };
    Queries::Counts keys;
    for (std::size_t i = 0; table_.layout.is_keyed && i < table_.given.size(); ++i) {
      if (!is_named(i) && table_.key_weights[i] > 0)
        keys[table_.given[i].name] = table_.key_weights[i];
    }
    if (table_.layout.is_keyed)
      keys = queries_.select(keys, 0.15, other_names_delta, TableContributions::most_keys).counts;
    std::vector<std::size_t> places;
    for (std::size_t i = 0; i < table_.given.size(); ++i) {
      if (!table_.layout.is_keyed || is_named(i) || keys.contains(table_.given[i].name))
        places.push_back(i);
    }
    return places;
  }

  void count_types(std::size_t i) {
    std::vector<double> counts(ColumnContributions::type_count);
    for (const auto& tally : table_.tallies(i)) counts[tally.type] += tally.count;
    const double share = types_share / used_;
    types_[i] = {queries_.sums(std::move(counts), 1, share), queries_.noise(share), units_};
    weight_left_ += kind_of(i) == category
                        ? category_weight
                        : values_weight + style_weight + step_weight + ranges_weight;
  }

  /// Any column that is no quantity starts as categories, and is left out if those are rare.
  Column::Kind kind_of(std::size_t i) const {
    const Column& given = table_.given[i];
    if (given.kind) return *given.kind;
    const Column::Kind inferred = types_[i].kind();
    if (inferred == date) return date;
    const bool is_id = prepared_.has_confirmed_names && names_an_identifier(given.name);
    return given.min || given.max || (inferred == number && !is_id) ? number : category;
  }

  double take_share(double weight) {
    const double share = queries_.left() * weight / std::max(weight_left_, weight);
    weight_left_ -= weight;
    return share;
  }

  /// A separator at the end of every line reads as a last column with no name and no cells.
  bool is_trailing_separator(std::size_t i) const {
    const TypeCounts& types = types_[i];
    const bool has_name = prepared_.has_confirmed_names && table_.given[i].name != name_by_place(i);
    return i + 1 == table_.given.size() && !has_name && types.kind() == ignore &&
           types.counts[types.top()] < 4.5 * types.noise;
  }

  BinnedColumn find_bins(std::size_t i) {
    if (is_trailing_separator(i)) return {};
    const Column& given = table_.given[i];
    const TypeCounts& types = types_[i];
    const Tallies tallies = table_.tallies(i);
    BinnedColumn column{.kind = kind_of(i), .values = {""}, .shares = {0}};
    if (column.kind == category && !given.spellings.empty()) {
      count_declared(tallies, given.spellings, column);
    } else {
      list_values(tallies, types.present(), column);
    }
    double listed_missing = 0;
    for (std::size_t bin = 1; bin < column.values.size(); ++bin)
      listed_missing += parse_cell(column.values[bin]).is_missing() ? column.shares[bin] : 0;
    if (const double rest = types.counts[TypeCounts::missing] - listed_missing;
        rest > (listed_missing > 0 ? 4.5 : 3.5) * types.noise)
      column.shares[0] = rest;
    if (column.kind != category) find_ranges(tallies, i, column);

    const double missing = column.shares[0] + listed_missing;
    const double covered = sum_of(column.shares) - missing;
    const double present = std::max(units_ - missing, covered);
    if (2 * covered < present && 5 * present > units_ && given.spellings.empty())
      return {.kind = types.kind() == text ? text : column.kind == category ? identifier : ignore};
    column.shares.push_back(present - covered);
    const double total = sum_of(column.shares);
    for (double& share : column.shares) share = *parse_number(format_number(share / total, 3));
    return column;
  }

  void count_declared(const Tallies& tallies, const std::vector<std::string>& spellings,
                      BinnedColumn& column) {
    for (const std::string& name : spellings) {
      if (std::ranges::count(column.values, name) == 0) column.values.push_back(name);
    }
    const BinIndex index(column);
    std::vector<double> counts(column.values.size());
    for (const auto& tally : tallies) {
      if (const auto bin = index.find_value(parse_name(tally.cell.text)))
        counts[*bin] += tally.count;
    }
    const double share = take_share(category_weight);
    column.shares = queries_.sums(std::move(counts), 1, share);
    for (double& count : column.shares) count = std::max(count, queries_.noise(share) / 4);
    column.shares[0] = 0;
  }

  /// Lists the cells that enough units have. A number is listed only if it is very common, or if a
  /// few such make up the column.
  void list_values(const Tallies& tallies, double present, BinnedColumn& column) {
    Queries::Counts exact;
    for (const auto& tally : tallies) {
      if (!tally.cell.text.empty()) exact[std::string(tally.cell.text)] += tally.count;
    }
    const double share = take_share(column.kind == category ? category_weight : values_weight);
    const Named kept = commonest_first(queries_.select(exact, share, values_delta / used_).counts);
    double covered = 0;
    for (const auto& [name, count] : kept) covered += parse_cell(name).is_missing() ? 0 : count;
    const bool lists_all =
        column.kind == category || (kept.size() <= 24 && covered > 0.9 * present);
    for (const auto& [name, count] : kept) {
      const Cell cell = parse_cell(name);
      if (!lists_all && !cell.is_missing() && cell.type != Cell::Type::word && 25 * count < units_)
        continue;
      column.values.push_back(name);
      column.shares.push_back(count);
    }
  }

  CellStyle find_style(const Tallies& tallies, Column::Kind kind) {
    Queries::Counts exact;
    for (const auto& tally : tallies) {
      if (tally.cell.type == (kind == date ? Cell::Type::date : Cell::Type::number))
        exact[style_of(tally.cell).key()] += tally.count;
    }
    std::vector<CellStyle> styles;
    for (const auto& [key, count] : commonest_first(
             queries_.select(exact, take_share(style_weight), styles_delta / used_).counts))
      styles.push_back(CellStyle::from_key(key));
    CellStyle style = common_style(styles);
    const std::string& decimal = table_.spec.decimal;
    const bool has_comma = style.thousands.empty() ? decimal == "comma" : style.thousands == ".";
    if (style.point.empty()) style.point = has_comma ? "," : ".";
    if (kind == date && style.date.empty()) style.date = "%Y-%m-%d";
    return style;
  }

  double find_step(const Tallies& tallies, const TypeCounts& types) {
    CountedValues numbers;
    for (const auto& tally : tallies) {
      if (tally.cell.has_value()) numbers.emplace_back(tally.cell.number, tally.count);
    }
    const auto step = noisy_step(numbers, types.present(), queries_, take_share(step_weight));
    const bool is_whole =
        types.top() != TypeCounts::fraction && !types.is_significant(TypeCounts::fraction);
    return is_whole ? std::max(step.value_or(1), 1.0) : step.value_or(0.001);
  }

  void find_ranges(Tallies tallies, std::size_t i, BinnedColumn& column) {
    const Column& given = table_.given[i];
    column.style = find_style(tallies, column.kind);
    const BinIndex index(column);
    std::erase_if(tallies, [&](const auto& one) { return index.find_value(one.cell).has_value(); });
    if (column.kind == date) {
      column.order = given.order == DateOrder::unknown ? types_[i].date_order() : given.order;
      column.last_year = given.last_year;
      column.step = column.style.date_step();
      weight_left_ -= step_weight;
    } else {
      column.step = find_step(tallies, types_[i]);
    }
    CountedValues values;
    for (const auto& tally : tallies) {
      if (const auto steps = column.in_steps(tally.cell)) values.emplace_back(*steps, tally.count);
    }
    const auto bound = [&](std::optional<double> typed, double inwards) {
      if (typed) typed = std::round(*typed / column.step + inwards);
      return typed;
    };
    Ranges ranges = noisy_ranges(std::move(values), bound(given.min, 0.499),
                                 bound(given.max, -0.499), queries_, take_share(ranges_weight));
    column.edges = std::move(ranges.edges);
    column.centres = std::move(ranges.centres);
    std::ranges::copy(ranges.counts, std::back_inserter(column.shares));
  }

  void finish(const BinnedTable& binned) {
    std::int64_t bins = 0;
    for (const BinnedColumn& column : binned.columns) bins += std::ssize(column.shares);
    if (bins == 0)
      refuse_key("data.schema",
                 "the data is too small to find under noise what any column holds. If that is "
                 "public knowledge, declare the columns' categories or their min and max in "
                 "data.schema; or else raise ε");
    if (bins > max_bins)
      refuse_key(
          "data.schema",
          "the columns need {} bins, and the limit is {}; set the kind of some to \"ignore\"",
          format_count(bins), format_count(max_bins));
    prepared_.kind = DataSummary::Kind::table;
    prepared_.outputs = 1;
    prepared_.encoding = bins_to_json(binned);
    prepared_.input = {.shape = {std::ssize(binned.drawing_order())},
                       .bins = bin_shares_in(prepared_.encoding)};
  }

  const CellContributions& table_;
  Queries& queries_;
  DataSummary& prepared_;
  double units_;  ///< A noisy count.
  std::vector<TypeCounts> types_;
  double used_ = 0;  ///< The number of columns that are asked about.
  double weight_left_ = 0;
};

}  // namespace

void prepare_bins(const CellContributions& table, Queries& queries, DataSummary& prepared) {
  BinPreparation(table, queries, prepared).run();
}

}  // namespace noisefloor
