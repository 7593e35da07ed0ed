#include <numeric>

#include "engine/data/records/label_set.h"
#include "engine/data/records/persons.h"
#include "engine/data/table/table_contributions.h"
#include "engine/data/table/table_profile.h"
#include "engine/privacy/statistics/noisy_column.h"
#include "engine/privacy/statistics/preparation.h"

namespace noisefloor {
namespace {

using enum Column::Kind;

constexpr std::int64_t unnamed_buckets = 32;
constexpr double class_share = 0.03;  ///< Of the budget, for counting the units of each class.

/// Runs the noisy queries about one table. Every choice here follows from the settings, the header
/// and earlier answers: the rows are reached only through `queries_`.
class TablePreparation {
 public:
  TablePreparation(const TableContributions& table, Queries& queries,
                   const PreparationSettings& settings, DataSummary& prepared)
      : table_(table),
        spec_(table.spec),
        names_(table.layout.names),
        queries_(queries),
        settings_(settings),
        prepared_(prepared),
        types_(names_.size()),
        found_(names_.size(), "declared"),
        shares_(names_.size()) {
    for (const ColumnContributions& column : table.columns) columns_.push_back(column.given);
  }

  void run() {
    if (has_budget_) units_ = std::max(queries_.sums({table_.units}, 1, 0.04)[0], 1.0);
    if (table_.layout.is_keyed) choose_keys();
    count_types();
    label_ = table_.label ? *table_.label : infer_label();
    describe_label();
    if (table_.group) describe_groups();
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (i != label_ && is_undeclared(i)) describe_input(i);
    }
    take_words_as_text();
    finish();
  }

 private:
  const ColumnContributions& cells(std::size_t i) const { return table_.columns[i]; }
  bool is_undeclared(std::size_t i) const { return !columns_[i].is_declared(); }

  /// The weight of a column's remaining queries, by which the budget is divided among the columns.
  double weight(std::size_t i) const {
    if (i == label_ || !is_undeclared(i)) return 0;
    const Column::Kind kind = kind_of(i);
    return kind == ignore ? 0 : kind == number || kind == date ? 1 : 0.5;
  }

  /// The share of the budget for a query of this weight. The rest is kept for the later columns.
  double take_share(double weight) {
    const double share =
        (queries_.left() - class_share - ramps_share_) * weight / std::max(weight_left_, weight);
    weight_left_ -= weight;
    return share;
  }

  Column::Kind kind_of(std::size_t i) const {
    const Column& given = columns_[i];
    if (given.kind) return *given.kind;
    const Column::Kind inferred = types_[i].kind();
    if (given.min || given.max) return inferred == date ? date : number;
    // A column named like an id counts as a category, and is dropped later if no value is common.
    return inferred == number && names_an_identifier(given.name) ? category : inferred;
  }

  void choose_keys() {
    Queries::Counts keys;
    for (std::size_t i = 0; i < names_.size(); ++i) {
      if (!table_.is_named(i) && table_.key_weights[i] > 0) keys[names_[i]] = table_.key_weights[i];
    }
    keys =
        spec_.holds_out()
            ? queries_.select(keys, 0.15, other_names_delta, TableContributions::most_keys).counts
            : Queries::Counts();
    for (std::size_t i = 0; i < names_.size(); ++i) {
      if (!table_.is_named(i) && !keys.contains(names_[i])) columns_[i].kind = ignore;
    }
  }

  void count_types() {
    const auto undeclared =
        static_cast<double>(std::ranges::count_if(columns_, std::not_fn(&Column::is_declared)));
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (!is_undeclared(i)) continue;
      const double share = 0.1 / undeclared;
      types_[i] = {queries_.sums(cells(i).types, 1, share), queries_.noise(share), units_};
    }
  }

  bool could_be_classes(std::size_t i) const {
    if (columns_[i].kind) return columns_[i].kind == category;
    if (names_an_identifier(names_[i])) return false;
    return kind_of(i) == category ||
           (kind_of(i) == number && types_[i].top() == TypeCounts::small_whole);
  }

  std::size_t infer_label() const {
    std::vector<LabelCandidate> candidates;
    candidates.reserve(columns_.size());
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const bool is_hidden = table_.layout.is_keyed && kind_of(i) == ignore;
      candidates.push_back({is_hidden ? "" : names_[i], kind_of(i), could_be_classes(i)});
    }
    try {
      return noisefloor::infer_label(candidates, table_.layout.is_keyed);
    } catch (const InputError&) {
      refuse_key("data.label",
                 "the data is too small to tell under noise which column is the label; set "
                 "data.label to its name or number");
    }
  }

  void describe_label() {
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      weight_left_ += weight(i);
      word_columns_ += weight(i) == 0.5 ? 1 : 0;
    }
    weight_left_ += table_.group ? 0.5 : 0;
    // However many columns there are, the label gets at least a sixth of the remaining budget.
    const double own = std::max(weight_left_ / 5, 2.0);
    weight_left_ += own;
    if (has_budget_ && settings_.fits_ramps && spec_.holds_out()) reserve_for_ramps();

    Column& label = columns_[label_];
    const TypeCounts& types = types_[label_];
    const bool is_ambiguous = spec_.task == "auto" && !label.kind && types.kind() == number;
    // Bounds that are so far apart are not those of numbered classes.
    const bool is_wide = !label.kind && label.min && label.max && *label.max - *label.min > 100;
    const bool is_quantity = spec_.task == "regression" ||
                             (spec_.task == "auto" && (label.kind == number || is_wide)) ||
                             (is_ambiguous && types.top() == TypeCounts::fraction);
    double share = take_share(own);
    if (!is_quantity && !label.spellings.empty()) {
      prepared_.classes = as_classes(label.spellings);
    } else if (is_ambiguous && types.top() == TypeCounts::whole) {
      prepared_.classes =
          common_classes(cells(label_), types.present(), settings_.epsilon, queries_, share /= 2);
    } else if (!is_quantity) {
      prepared_.classes = common_classes(cells(label_), {}, settings_.epsilon, queries_, share);
    }
    if (!prepared_.classes.empty()) {
      if (label.spellings.empty())
        found_[label_] = format_count(std::ssize(prepared_.classes)) + " classes";
      label = {.name = label.name, .kind = category, .categories = std::vector<std::string>()};
      return;
    }
    label.kind = number;
    if (is_undeclared(label_) && !describe_quantity(label_, share)) {
      refuse_key(
          "data.schema",
          "the data is too small to find what {} holds under noise. If that is public knowledge, "
          "declare it in data.schema, as its categories or as its min and max; or else raise ε",
          in_quotes(label.name));
    }
  }

  void count_classes() {
    const double share = ramps_share_ > 0 ? class_share : queries_.left();
    std::vector<double> counts = noisy_counts(cells(label_), prepared_.classes, queries_, share);
    for (double& count : counts) count = std::max(count, queries_.noise(share));
    const double total = std::accumulate(counts.begin(), counts.end(), 0.0);
    for (const double count : counts)
      prepared_.class_shares.push_back(*parse_number(format_number(count / total, 3)));
  }

  /// Whether column `i` needs a query of its own for its ramps. Categories that were found under
  /// noise have their counts already.
  bool asks_for_ramps(std::size_t i) const {
    const Column::Kind kind = kind_of(i);
    return i != label_ &&
           (kind == number || kind == date || (kind == category && cells(i).given.is_declared()));
  }

  double ramp_queries() const {
    double count = 0;
    for (std::size_t i = 0; i < columns_.size(); ++i) count += asks_for_ramps(i) ? 1 : 0;
    return count;
  }

  /// On a table that is too small for histograms, the budget is left to the scales.
  void reserve_for_ramps() {
    const double count = ramp_queries();
    const double share = (queries_.left() - class_share) * count / (count + 2 * weight_left_);
    if (count > 0 && units_ > least_signal_for_ramps * queries_.noise(share / count))
      ramps_share_ = share;
  }

  std::vector<Ramps> find_ramps(const RowEncoder& encoder) {
    std::vector<Ramps> inputs = encoder.assumed_ramps();
    const double share = ramps_share_ > 0 ? queries_.left() / std::max(ramp_queries(), 1.0) : 0;
    for (const auto& [i, first, width] : encoder.spans()) {
      const Column& column = columns_[i];
      if (share > 0 && column.is_quantity()) {
        inputs[first] = column_ramps(cells(i), column, units_, queries_, share);
      } else if (share > 0 && asks_for_ramps(i)) {
        shares_[i] = noisy_counts(cells(i), *column.categories, queries_, share);
        for (double& count : shares_[i]) count /= units_;
        shares_[i].resize(width);
      }
      for (std::size_t j = 0; j < shares_[i].size(); ++j) inputs[first + j].means = {shares_[i][j]};
      if (column.is_quantity() && *column.missing_flag && !cells(i).given.is_declared())
        inputs[first + width - 1].means = {1 - types_[i].present() / units_};
    }
    return inputs;
  }

  void describe_groups() {
    const auto kept = common_values(cells(*table_.group), Naming::as_groups, queries_,
                                    take_share(0.5), other_names_delta);
    for (const auto& [name, count] : kept.counts) prepared_.groups.push_back(name);
    prepared_.groups = as_classes(prepared_.groups);
  }

  void describe_input(std::size_t i) {
    const double own = weight(i);
    Column& column = columns_[i];
    column.kind = kind_of(i);
    if (column.kind == ignore) {
      found_[i] = "all but empty";
    } else if (!column.is_quantity()) {
      describe_words(i, take_share(own));
    } else if (!describe_quantity(i, take_share(own))) {
      // A logarithm suits numbers of any size, and days lie within decades of the year 2000.
      column.is_logarithmic = column.kind == number;
      column.mean = column.kind == date ? 11'000 : 0;
      column.scale = column.kind == date ? 7000 : 3;
      found_[i] = "too few to scale";
    }
  }

  bool describe_quantity(std::size_t i, double share) {
    Column& column = columns_[i];
    const TypeCounts& types = types_[i];
    const bool is_date = column.kind == date;
    if (is_date && column.order == DateOrder::unknown) column.order = types.date_order();
    column.missing_flag = column.missing_flag.value_or(types.is_significant(TypeCounts::missing));
    column.words_are_missing = types.is_significant(TypeCounts::word) ||
                               (!cells(i).given.kind && !types.is_significant(types.top()));
    const auto scale = column_scale(cells(i), is_date ? std::optional(column.order) : std::nullopt,
                                    types.present(), queries_, share);
    if (!scale) return false;
    column.mean = column.mean.value_or(scale->mean);
    column.scale = column.scale.value_or(std::max(scale->deviation, is_date ? 1.0 : 0.0));
    found_[i] = is_date ? "about " + format_date(std::floor(std::clamp(*column.mean, -7e5, 2e6)))
                        : fmt::format("about {} ± {}", format_number(*column.mean),
                                      format_number(*column.scale, 2));
    if (!is_date && !column.min && !column.max) {
      column.min = *column.mean - max_deviations * *column.scale;
      column.max = *column.mean + max_deviations * *column.scale;
    }
    return true;
  }

  void describe_words(std::size_t i, double share) {
    Column& column = columns_[i];
    const auto [kept, threshold] = common_values(cells(i), Naming::canonical, queries_, share,
                                                 categories_delta / word_columns_);
    const double present = types_[i].present();
    double covered = 0;
    for (const auto& [name, count] : kept) covered += count;
    const bool is_inferred = !cells(i).given.kind;
    if (is_inferred && 2 * covered < present) {
      if (column.kind == text || names_free_text(column.name)) {
        column.kind = text;
        found_[i].clear();
        return;
      }
      if (kept.empty() && types_[i].top() >= TypeCounts::word) rare_words_ = i;
      if (names_an_identifier(column.name) ||
          (kept.empty() && present > unnamed_buckets * threshold)) {
        column.kind = identifier;
        found_[i] = "no common value";
        return;
      }
    }
    column.kind = category;
    column.categories.emplace();
    for (const auto& [name, count] : kept) column.categories->push_back(name);
    const double noise_margin = queries_.noise(share) * std::sqrt(static_cast<double>(kept.size()));
    if (present - covered + noise_margin > 0.03 * present) column.buckets = unnamed_buckets;
    for (const auto& [name, count] : kept) shares_[i].push_back(count / units_);
    if (const std::int64_t buckets = column.buckets.value_or(0))
      shares_[i].resize(kept.size() + buckets, (present - covered) / units_ / buckets);
    found_[i] = fmt::format("{} kept{}", kept.size(), column.buckets ? ", the rest hashed" : "");
  }

  /// Short texts, such as titles, look like identifiers. They are text if no other input is left.
  void take_words_as_text() {
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const bool is_input = columns_[i].kind != ignore && columns_[i].kind != identifier;
      if (i != label_ && i != rare_words_ && is_input) return;
    }
    if (!rare_words_) return;
    columns_[*rare_words_] = {.name = names_[*rare_words_], .kind = text};
    found_[*rare_words_].clear();
  }

  void finish() {
    if (has_budget_ && !prepared_.is_regression()) count_classes();
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      columns_[i].complete();
      prepared_.columns.push_back(
          {.name = names_[i], .kind = kind_name(*columns_[i].kind), .values = found_[i]});
    }
    prepared_.label = label_;
    RowEncoder encoder(columns_, label_, table_.layout.has_header, spec_);
    if (table_.tokenizer) encoder.use(table_.tokenizer);
    encoder.describe(prepared_, !table_.layout.is_keyed);
    if (!encoder.gives_tokens()) prepared_.input.ramps = normalised(find_ramps(encoder));
  }

  const TableContributions& table_;
  const DataSpec& spec_;
  const std::vector<std::string>& names_;
  Queries& queries_;
  const PreparationSettings& settings_;
  DataSummary& prepared_;

  bool has_budget_ = needs_queries(table_, settings_);
  double units_ = 1;
  std::vector<Column> columns_;
  std::vector<TypeCounts> types_;
  std::vector<std::string> found_;  ///< What was found of each column, in words.
  /// For each category, the share of the units that each of its inputs has, if that is known.
  std::vector<std::vector<double>> shares_;
  double ramps_share_ = 0;  ///< What is kept back for find_ramps.
  std::size_t label_ = 0;
  double weight_left_ = 0;
  double word_columns_ = 0;  ///< The number of columns that share categories_delta.
  std::optional<std::size_t> rare_words_;
};

}  // namespace

bool needs_queries(const TableContributions& table, const PreparationSettings& settings) {
  if (settings.balances_classes) return true;
  if (!table.label || table.group || (table.layout.is_keyed && table.spec.holds_out())) return true;
  const Column& label = table.columns[*table.label].given;
  const bool is_regression =
      table.spec.task == "regression" || (table.spec.task == "auto" && label.kind == number);
  if (is_regression ? label.kind != number : label.spellings.empty()) return true;
  for (std::size_t i = 0; i < table.columns.size(); ++i) {
    if (!table.columns[i].given.is_declared() && (!table.layout.is_keyed || table.is_named(i)))
      return true;
  }
  return false;
}

void prepare_table(const TableContributions& table, Queries& queries,
                   const PreparationSettings& settings, DataSummary& prepared) {
  TablePreparation(table, queries, settings, prepared).run();
}

}  // namespace noisefloor
