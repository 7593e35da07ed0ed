#include "engine/data/table/table_census.h"

#include <algorithm>
#include <numeric>

#include "engine/base/text.h"
#include "engine/data/label_set.h"
#include "engine/data/persons.h"
#include "engine/data/table/table_survey.h"

namespace noisefloor {
namespace {

using enum Column::Kind;

constexpr int most_keys = 1000;  ///< That one unit speaks for.
constexpr std::int64_t unnamed_buckets = 32;
/// A number is cut off this many deviations from its mean, so that a rare value cannot swamp the
/// rest.
constexpr double farthest = 25;

bool is_declared(const Column& given) {
  if (given.is_quantity()) return (given.min && given.max) || (given.mean && given.scale);
  return given.kind == category ? given.categories.has_value() : given.kind.has_value();
}

double total(const Queries::Counts& counts) {
  return std::accumulate(counts.begin(), counts.end(), 0.0,
                         [](double sum, const auto& entry) { return sum + entry.second; });
}

}  // namespace

/// The questions about one table, in their order. Every choice here follows from the settings, the
/// header and earlier answers: the rows are reached only through `queries_`.
class TableCensus::Inquiry {
 public:
  Inquiry(const TableCensus& census, Queries& queries, double epsilon, DataSummary& prepared)
      : census_(census),
        spec_(census.spec_),
        names_(census.layout_.names),
        queries_(queries),
        epsilon_(epsilon),
        prepared_(prepared),
        votes_(names_.size()),
        found_(names_.size(), "declared") {
    for (const ColumnCensus& column : census.columns_) columns_.push_back(column.given());
  }

  void run(bool has_questions) {
    if (has_questions) units_ = std::max(queries_.sums({census_.units_}, 1, 0.04)[0], 1.0);
    if (census_.layout_.is_keyed) choose_keys();
    vote();
    label_ = census_.label_ ? *census_.label_ : evident_label();
    describe_label();
    if (census_.group_) describe_groups();
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (i != label_ && is_open(i)) describe_input(i);
    }
    take_words_as_text();
    finish();
  }

 private:
  const ColumnCensus& cells(std::size_t i) const { return census_.columns_[i]; }
  bool is_open(std::size_t i) const { return !is_declared(columns_[i]); }

  /// What is still to be asked of a column weighs this much beside the others.
  double weight(std::size_t i) const {
    if (i == label_ || !is_open(i)) return 0;
    const Column::Kind kind = kind_of(i);
    return kind == ignore ? 0 : kind == number || kind == date ? 1 : 0.5;
  }

  /// The share for something of this weight, beside the columns that come later.
  double take_share(double weight) {
    const double share = queries_.left() * weight / std::max(weight_left_, weight);
    weight_left_ -= weight;
    return share;
  }

  Column::Kind kind_of(std::size_t i) const {
    const Column& given = columns_[i];
    if (given.kind) return *given.kind;
    const Column::Kind voted = votes_[i].kind();
    if (given.min || given.max) return voted == date ? date : number;
    // A numbered id is told from a coded category by whether its values are common.
    return voted == number && names_an_identifier(given.name) ? category : voted;
  }

  void choose_keys() {
    Queries::Counts keys;
    for (std::size_t i = 0; i < names_.size(); ++i) {
      if (!census_.is_named(i) && census_.key_weights_[i] > 0)
        keys[names_[i]] = census_.key_weights_[i];
    }
    keys = spec_.holds_out() ? queries_.select(keys, 0.15, other_names_delta, most_keys).counts
                             : Queries::Counts();
    for (std::size_t i = 0; i < names_.size(); ++i) {
      if (!census_.is_named(i) && !keys.contains(names_[i])) columns_[i].kind = ignore;
    }
  }

  void vote() {
    const auto open =
        static_cast<double>(std::ranges::count_if(columns_, std::not_fn(is_declared)));
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (is_open(i)) votes_[i] = cells(i).vote(units_, queries_, 0.1 / open);
    }
  }

  bool could_be_classes(std::size_t i) const {
    if (columns_[i].kind) return columns_[i].kind == category;
    if (names_an_identifier(names_[i])) return false;
    return kind_of(i) == category || (kind_of(i) == number && votes_[i].top() == Vote::small_whole);
  }

  std::size_t evident_label() const {
    std::vector<LabelCandidate> candidates;
    candidates.reserve(columns_.size());
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const bool is_hidden = census_.layout_.is_keyed && kind_of(i) == ignore;
      candidates.push_back({is_hidden ? "" : names_[i], kind_of(i), could_be_classes(i)});
    }
    try {
      return noisefloor::evident_label(candidates, census_.layout_.is_keyed);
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
    weight_left_ += census_.group_ ? 0.5 : 0;
    // However many the columns, the label gets a sixth of what is left.
    const double own = std::max(weight_left_ / 5, 2.0);
    weight_left_ += own;

    Column& label = columns_[label_];
    const Vote& vote = votes_[label_];
    const bool is_unsettled = spec_.task == "auto" && !label.kind && vote.kind() == number;
    // Bounds that are so far apart are not those of numbered classes.
    const bool is_wide = !label.kind && label.min && label.max && *label.max - *label.min > 100;
    const bool is_quantity = spec_.task == "regression" ||
                             (spec_.task == "auto" && (label.kind == number || is_wide)) ||
                             (is_unsettled && vote.top() == Vote::fraction);
    double share = take_share(own);
    if (!is_quantity && !label.spellings.empty()) {
      prepared_.classes = as_classes(label.spellings);
    } else if (is_unsettled && vote.top() == Vote::whole) {
      prepared_.classes = cells(label_).classes(vote.present(), epsilon_, queries_, share /= 2);
    } else if (!is_quantity) {
      prepared_.classes = cells(label_).classes({}, epsilon_, queries_, share);
    }
    if (!prepared_.classes.empty()) {
      if (label.spellings.empty())
        found_[label_] = format_count(std::ssize(prepared_.classes)) + " classes";
      label = {.name = label.name, .kind = category, .categories = std::vector<std::string>()};
      return;
    }
    label.kind = number;
    if (is_open(label_) && !describe_quantity(label_, share)) {
      refuse_key(
          "data.schema",
          "the data is too small to find what {} holds under noise. If that is public knowledge, "
          "declare it in data.schema, as its categories or as its min and max; or else raise ε",
          in_quotes(label.name));
    }
  }

  void describe_groups() {
    const auto kept =
        cells(*census_.group_)
            .values(ColumnCensus::Naming::as_groups, queries_, take_share(0.5), other_names_delta);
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
    const Vote& vote = votes_[i];
    const bool is_date = column.kind == date;
    if (is_date && column.order == DateOrder::unknown) column.order = vote.date_order();
    column.missing_flag = column.missing_flag.value_or(vote.is_clear(Vote::missing));
    column.words_are_missing =
        vote.is_clear(Vote::word) || (!cells(i).given().kind && !vote.is_clear(vote.top()));
    const auto scale = cells(i).scale(is_date ? std::optional(column.order) : std::nullopt,
                                      vote.present(), queries_, share);
    if (!scale) return false;
    column.mean = column.mean.value_or(scale->mean);
    column.scale = column.scale.value_or(std::max(scale->deviation, is_date ? 1.0 : 0.0));
    found_[i] = is_date ? "about " + format_date(std::floor(std::clamp(*column.mean, -7e5, 2e6)))
                        : fmt::format("about {} ± {}", format_number(*column.mean),
                                      format_number(*column.scale, 2));
    if (!is_date && !column.min && !column.max) {
      column.min = *column.mean - farthest * *column.scale;
      column.max = *column.mean + farthest * *column.scale;
    }
    return true;
  }

  void describe_words(std::size_t i, double share) {
    Column& column = columns_[i];

    const auto [kept, threshold] = cells(i).values(ColumnCensus::Naming::canonical, queries_, share,
                                                   categories_delta / word_columns_);
    const double present = votes_[i].present();
    const double covered = total(kept);
    const bool is_free = !cells(i).given().kind;
    if (is_free && 2 * covered < present) {
      if (column.kind == text || lower_case(column.name) == "text") {
        column.kind = text;
        found_[i].clear();
        return;
      }
      if (kept.empty() && votes_[i].top() >= Vote::word) rare_words_ = i;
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
    const double doubt = queries_.noise(share) * std::sqrt(static_cast<double>(kept.size()));
    if (present - covered + doubt > 0.03 * present) column.buckets = unnamed_buckets;
    found_[i] = fmt::format("{} named{}", kept.size(), column.buckets ? ", the rest hashed" : "");
  }

  /// Short texts, such as names or titles, look like identifiers until they are all that there is.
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
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      columns_[i].complete();
      prepared_.columns.push_back(
          {.name = names_[i], .kind = kind_name(*columns_[i].kind), .values = found_[i]});
    }
    prepared_.label = label_;
    RowEncoder encoder(std::move(columns_), label_, census_.layout_.has_header, spec_);
    if (census_.tokenizer_) encoder.use(census_.tokenizer_);
    encoder.describe(prepared_, !census_.layout_.is_keyed);
  }

  const TableCensus& census_;
  const DataSpec& spec_;
  const std::vector<std::string>& names_;
  Queries& queries_;
  double epsilon_;
  DataSummary& prepared_;

  double units_ = 1;
  std::vector<Column> columns_;
  std::vector<Vote> votes_;
  std::vector<std::string> found_;  ///< What was found of each column, in words.
  std::size_t label_ = 0;
  double weight_left_ = 0;
  double word_columns_ = 0;  ///< Those that share the categories' δ.
  std::optional<std::size_t> rare_words_;
};

TableCensus::TableCensus(DataSpec spec, Table::Layout layout, const std::vector<Column>& given,
                         Tokenizer tokenizer, std::size_t rows)
    : spec_(std::move(spec)),
      layout_(std::move(layout)),
      tokenizer_(std::move(tokenizer)),
      columns_(given.begin(), given.end()),
      key_weights_(given.size()) {
  if (!spec_.label.is_null()) label_ = find_column("data.label", spec_.label, layout_.names);
  if (!spec_.group.is_null()) group_ = find_column("data.group", spec_.group, layout_.names);
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    if (i != label_ && i != group_ && given[i].kind != category) columns_[i].keep_floats(rows);
  }
}

void TableCensus::add(const Table::Row& row) {
  ++units_;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    if (i == label_ || i == group_ || !is_declared(columns_[i].given()) || !label_)
      columns_[i].add(row[i]);
  }
  if (!layout_.is_keyed) return;
  int keys =
      std::min<int>(most_keys, std::ranges::count_if(row.cells, std::not_fn(&Cell::is_missing)));
  const double weight = 1 / std::sqrt(keys);
  for (std::size_t i = 0; keys > 0; ++i) {
    if (row[i].is_missing()) continue;
    key_weights_[i] += weight;
    --keys;
  }
}

bool TableCensus::is_named(std::size_t i) const {
  const Column& given = columns_[i].given();
  return i == label_ || i == group_ || given.is_named;
}

bool TableCensus::has_questions(const PreparationSettings& /*settings*/) const {
  if (!label_ || group_ || (layout_.is_keyed && spec_.holds_out())) return true;
  const Column& label = columns_[*label_].given();
  const bool is_regression =
      spec_.task == "regression" || (spec_.task == "auto" && label.kind == number);
  if (is_regression ? label.kind != number : label.spellings.empty()) return true;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    if (!is_declared(columns_[i].given()) && (!layout_.is_keyed || is_named(i))) return true;
  }
  return false;
}

void TableCensus::describe(Queries& queries, const PreparationSettings& settings,
                           DataSummary& prepared) const {
  Inquiry(*this, queries, settings.epsilon, prepared).run(has_questions(settings));
}

}  // namespace noisefloor
