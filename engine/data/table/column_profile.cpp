#include "engine/data/table/column_profile.h"

#include "engine/base/text.h"
#include "engine/data/records/persons.h"

namespace noisefloor {
namespace {

using enum Column::Kind;

constexpr std::size_t most_counted = 100'000;
constexpr std::size_t most_sampled = 20'000;
constexpr std::int64_t most_examined_words = 200;

}  // namespace

void ColumnProfile::Moments::add(double value) {
  const double offset = value - mean;
  mean += offset / static_cast<double>(++count);
  squares += offset * (value - mean);
  least = std::min(least, value);
  most = std::max(most, value);
}

void ColumnProfile::observe_number(const Cell& cell) {
  code_cells_ += cell.is_code ? 1 : 0;
  const bool may_be_category = given_.kind == category || (code_cells_ > 0 && holds_codes());
  if (cell.is_number() && numbers_.size() + padded_.size() <
                              (may_be_category ? most_counted : 2 * max_fitted_categories))
    ++(cell.padding.width > 0 ? padded_[cell.canonical()] : numbers_[cell.number + 0.0]);
  fractions_ += cell.number == std::floor(cell.number) ? 0 : 1;
  is_rising_ = is_rising_ && cell.number > values_.most;
  if (std::abs(given_.bounded(cell.number)) < 1e100) values_.add(given_.bounded(cell.number));
  if (values_.count % stride_ == 0) sample_.push_back(given_.bounded(cell.number));
  if (sample_.size() == most_sampled) {
    for (std::size_t i = 0; i < most_sampled / 2; ++i) sample_[i] = sample_[2 * i + 1];
    sample_.resize(most_sampled / 2);
    stride_ *= 2;
  }
}

void ColumnProfile::observe_form(std::string_view word) {
  if (example_.empty()) example_ = word;
  std::vector<std::string_view> numbers;
  for (std::string_view rest = word; word.size() <= 40 && !rest.empty();) {
    const auto first = std::ranges::find_if(rest, is_digit);
    const auto last = std::find_if_not(first, rest.end(), is_digit);
    if (first != last) numbers.emplace_back(first, last);
    rest = {last, rest.end()};
  }
  const auto is_year = [](std::string_view digits) {
    return digits.size() == 4 && (digits.starts_with("19") || digits.starts_with("20"));
  };
  const auto years = std::ranges::count_if(numbers, is_year);
  const auto short_ones =
      std::ranges::count_if(numbers, [](std::string_view digits) { return digits.size() <= 2; });
  if (years + short_ones == std::ssize(numbers) && short_ones > 0 &&
      (years == 1 || short_ones > 2)) {
    ++like_dates_;
  } else if (!numbers.empty() && (is_digit(word[0]) || word[0] == '<' || word[0] == '>') &&
             !is_digit(word.back()) && numbers.size() <= 2) {
    ++like_numbers_;
  }
}

const char* ColumnProfile::unread_kind() const {
  const std::int64_t examined = std::min(word_cells_, most_examined_words);
  if (examined == 0 || names_an_identifier(given_.name)) return nullptr;
  return 2 * like_dates_ > examined || date_cells_ > word_cells_ ? "dates"
         : 2 * like_numbers_ > examined                          ? "numbers"
                                                                 : nullptr;
}

void ColumnProfile::observe(const Cell& cell) {
  ++(cell.is_missing() ? missing_ : present_);
  if (cell.has_value()) observe_number(cell);
  if (cell.is_missing() || cell.is_number()) return;
  if (cell.text.size() > 200) {
    // A long text is told from others by its start and its length, to save memory.
    if (words_.size() < most_counted)
      ++words_[fmt::format("{}… ({})", in_quotes(cell.text), cell.text.size())];
  } else if (words_.size() < most_counted) {
    ++words_[cell.canonical()];
  }
  if (cell.type == Cell::Type::word) {
    if (word_cells_++ < most_examined_words) observe_form(cell.text);
    // Length counts too, because languages such as Chinese put no spaces between words.
    spaces_ +=
        std::max<std::int64_t>(std::ranges::count(cell.text, ' '), std::ssize(cell.text) / 16);
    return;
  }
  ++date_cells_;
  for (const std::size_t i : {0, 1}) {
    if (const auto days = cell.date.days(i == 0 ? DateOrder::day_first : DateOrder::month_first,
                                         given_.last_year))
      dates_.at(i).add(given_.bounded(*days));
  }
}

bool ColumnProfile::is_mostly_distinct() const {
  return distinct() > 20 && 2 * distinct() > std::min<std::size_t>(present_, most_counted);
}

bool ColumnProfile::holds_numbers() const {
  const std::int64_t others = word_cells_ + date_cells_;
  // Numbers mixed with many different words are codes, such as ticket numbers.
  const bool are_words_rare =
      values_.count > 4 * others && (words_.size() < 4 || values_.count > 25 * others);
  return values_.count > 0 && !holds_codes() &&
         (others == 0 || (are_words_rare && distinct() > 20));
}

Column::Kind ColumnProfile::kind() const {
  if (given_.kind) return *given_.kind;
  const bool is_bounded = given_.min || given_.max;
  if (!is_bounded && 50 * present_ <= missing_) return ignore;
  const bool is_prose = spaces_ >= 4 * word_cells_ && word_cells_ > 0;
  if (!is_bounded && !is_prose && names_an_identifier(given_.name) &&
      (distinct() > 20 || 2 * distinct() > static_cast<std::size_t>(present_)))
    return identifier;
  if (5 * date_cells_ > 4 * present_) return date;
  if (is_bounded) return number;
  if (holds_numbers()) {
    // Row numbers rise by one, or by about five where only held-out rows are seen.
    const bool counts_rows = is_whole() && is_rising_ && values_.count >= 20 &&
                             values_.most - values_.least < 10 * static_cast<double>(values_.count);
    return counts_rows ? identifier : number;
  }
  if (is_mostly_distinct()) return is_prose ? text : identifier;
  return is_prose && words_.size() > max_fitted_categories ? text : category;
}

DateOrder ColumnProfile::date_order() const {
  if (given_.order != DateOrder::unknown || dates_[0].count == dates_[1].count) return given_.order;
  return dates_[0].count > dates_[1].count ? DateOrder::day_first : DateOrder::month_first;
}

const ColumnProfile::Moments& ColumnProfile::moments(Column::Kind kind) const {
  return kind == date ? dates_.at(date_order() == DateOrder::month_first ? 1 : 0) : values_;
}

std::vector<std::string> ColumnProfile::commonest() const {
  std::vector<std::pair<std::int64_t, std::string>> ranked;
  ranked.reserve(distinct());
  for (const auto& [word, count] : words_) ranked.emplace_back(-count, word);
  for (const auto& [code, count] : padded_) ranked.emplace_back(-count, code);
  for (const auto& [value, count] : numbers_) ranked.emplace_back(-count, fmt::format("{}", value));
  std::ranges::sort(ranked);
  std::vector<std::string> names(std::min(ranked.size(), max_fitted_categories));
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = std::move(ranked[i].second);
  std::ranges::sort(names);
  return names;
}

void ColumnProfile::resist_outliers(Column& column) const {
  if (sample_.size() < 20 || given_.mean || given_.scale || given_.min || given_.max) return;
  std::vector<double> sorted = sample_;
  std::ranges::sort(sorted);
  const auto quartile = [&](std::size_t i) { return sorted[i * sorted.size() / 4]; };
  // A Gaussian's quartiles are 1.35 deviations apart.
  const double spread = (quartile(3) - quartile(1)) / 1.35;
  if (!(spread > 0 && *column.scale > 30 * spread)) return;
  column.mean = quartile(2);
  column.scale = spread;
  column.min = quartile(2) - max_deviations * spread;
  column.max = quartile(2) + max_deviations * spread;
}

Column ColumnProfile::fitted(Column::Kind kind, bool is_label) const {
  Column column = given_;
  column.kind = kind;
  if (kind == category && !column.categories) column.categories = commonest();
  if (column.is_quantity()) {
    const Moments& seen = moments(kind);
    const double deviation = std::sqrt(seen.squares / static_cast<double>(seen.count));
    if (seen.count > 0 || !column.min || !column.max) {
      column.mean = column.mean.value_or(seen.mean);
      column.scale = column.scale.value_or(deviation > 1e-12 * std::abs(seen.mean) ? deviation : 1);
    }
    if (kind == number && !is_label) resist_outliers(column);
    column.missing_flag = column.missing_flag.value_or(missing_ > 0);
    column.order = kind == date ? date_order() : DateOrder::unknown;
  }
  column.complete();
  return column;
}

ColumnSummary ColumnProfile::summary(Column::Kind kind, bool is_public) const {
  Column entry = given_;
  entry.kind = kind;
  const auto categories = fitted(kind).categories;
  if (is_public) entry.categories = categories;
  ColumnSummary summary{.name = given_.name,
                        .kind = kind_name(kind),
                        .schema = column_to_json(entry),
                        .missing = missing_};
  if (const Moments& seen = moments(kind); entry.is_quantity() && seen.count > 0) {
    const auto shown = [&](double value) {
      return kind == date ? format_date(std::floor(value)) : format_number(value, 7);
    };
    summary.values = shown(seen.least) + " to " + shown(seen.most);
  }
  if (kind == category) summary.values = format_count(std::ssize(*categories)) + " categories";
  return summary;
}

}  // namespace noisefloor
