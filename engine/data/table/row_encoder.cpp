#include "engine/data/table/row_encoder.h"

#include <numbers>

#include <zlib.h>

#include "engine/base/unicode.h"

namespace noisefloor {
namespace {

/// Which of `buckets` a case-folded word falls in, by its CRC-32.
std::int64_t word_bucket(std::string_view word, std::int64_t buckets) {
  return static_cast<std::int64_t>(
             crc32_z(0, reinterpret_cast<const Bytef*>(word.data()), word.size())) %
         buckets;
}

DataSpec settings_of(const Json& encoding) {
  DataSpec spec;
  spec.decimal = encoding.at("decimal");
  if (encoding.at("input") == "columns") return spec;
  spec.text = encoding.at("input");
  spec.max_length = std::clamp<std::int64_t>(encoding.at("max_length"), 3, 8192);
  spec.hash_buckets = std::clamp<std::int64_t>(encoding.at("hash_buckets"), 1, 32'000);
  return spec;
}

/// The last year that two digits can mean, for a column whose training dates did not say. It is 50
/// years after their mean, but not in the future if they lay long in the past.
int likely_last_year(const Column& column) {
  const auto middle =
      static_cast<int>(1970 + std::clamp(column.mean.value_or(0) / date_cycles[0], -900.0, 900.0));
  return std::min({middle + 50, 2068, middle < current_year() - 15 ? current_year() : 9999});
}

std::vector<Column> columns_of(const Json& encoding, const DataSpec& file) {
  std::vector<Column> columns = schema_from_json(encoding.at("columns"));
  for (Column& column : columns) {
    if (column.kind != Column::Kind::date) continue;
    if (file.date_order != "auto")
      column.order = file.date_order == "day_first" ? DateOrder::day_first : DateOrder::month_first;
    column.last_year = static_cast<int>(
        file.last_year.value_or(column.last_year.value_or(likely_last_year(column))));
  }
  return columns;
}

}  // namespace

ColumnEncoder::ColumnEncoder(Column column) : column_(std::move(column)) {
  const bool is_complete =
      column_.is_quantity() ? column_.mean && column_.scale && column_.missing_flag
      : column_.kind == Column::Kind::category
          ? column_.categories.has_value()
          : column_.kind && (column_.kind != Column::Kind::text || column_.buckets);
  if (!is_complete) refuse("the entry of column {} is not complete", in_quotes(column_.name));
  if (column_.is_quantity()) {
    width_ = (column_.kind == Column::Kind::date ? 1 + 2 * std::ssize(date_cycles) : 1) +
             (*column_.missing_flag ? 1 : 0);
  } else if (column_.kind == Column::Kind::text) {
    width_ = *column_.buckets;
  } else if (column_.kind == Column::Kind::category) {
    places_ = CategoryIndex(*column_.categories);
    width_ = std::ssize(*column_.categories) + column_.buckets.value_or(0);
  }
}

void ColumnEncoder::encode(const Cell& cell, float* values) const {
  if (column_.kind == Column::Kind::number && cell.has_value()) {
    *values = column_.standardised(column_.bounded(cell.number));
  } else if (column_.is_quantity()) {
    const auto value = column_.quantity(cell);
    if (!value && *column_.missing_flag) values[width_ - 1] = 1;
    if (!value) return;
    *values = column_.standardised(*value);
    for (const double days : date_cycles) {
      *++values = static_cast<float>(std::sin(2 * std::numbers::pi * *value / days));
      *++values = static_cast<float>(std::cos(2 * std::numbers::pi * *value / days));
    }
  } else if (cell.is_missing()) {
    return;
  } else if (column_.kind == Column::Kind::text) {
    for_each_word(cell.written(), [&](std::string_view word) {
      values[word_bucket(word, width_)] = 1;
      return true;
    });
  } else if (const std::int64_t place = places_.find(cell, scratch_); place >= 0) {
    *values = static_cast<float>(place + 1);
  } else if (column_.buckets) {
    *values = static_cast<float>(width_ - *column_.buckets +
                                 word_bucket(cell.canonical(scratch_), *column_.buckets) + 1);
  }
}

std::vector<Ramps> ColumnEncoder::assumed_ramps() const {
  if (column_.kind == Column::Kind::text) {
    // A text is taken to have 16 words, which together weigh as much as a category.
    const double share = std::min(16 / static_cast<double>(width_), 0.5);
    return std::vector(width_, Ramps{.means = {share}, .scale = 0.25});
  }
  if (!column_.is_quantity())
    return std::vector(width_, Ramps{.means = {1 / static_cast<double>(width_)}});
  std::vector inputs(width_, Ramps{.knots = {-1, 1}});
  // The preparation's own bounds are much wider than any that say where the values lie.
  const bool has_range =
      column_.min && column_.max && *column_.max - *column_.min < 10 * *column_.scale;
  inputs.front() =
      has_range ? even_ramps(column_.standardised(*column_.min), column_.standardised(*column_.max))
                : normal_ramps();
  if (*column_.missing_flag) inputs.back() = {.means = {0.1}};
  return inputs;
}

RowEncoder::RowEncoder(std::vector<Column> columns, std::size_t label, bool has_header,
                       DataSpec spec)
    : columns_(std::move(columns)), label_(label), has_header_(has_header), spec_(std::move(spec)) {
  if (label_ >= columns_.size()) refuse("its label is not one of its columns");
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    ColumnEncoder encoder(columns_[i]);
    if (columns_[i].is_quantity()) quantities_.push_back(i);
    if (i == label_ || encoder.width() == 0) continue;
    gives_tokens_ = gives_tokens_ && columns_[i].kind == Column::Kind::text;
    width_ += encoder.width();
    stored_width_ += encoder.stored_width();
    inputs_.emplace_back(i, std::move(encoder));
  }
  if (inputs_.empty())
    refuse_key("data.schema",
               "it needs a column of numbers, categories, dates or text beside the label");
  if (gives_tokens_) width_ = spec_.max_length;
}

RowEncoder::RowEncoder(const Json& encoding, const DataSpec& file)
    : RowEncoder(columns_of(encoding, file), encoding.at("label").get<std::size_t>() - 1,
                 encoding.at("has_header"), settings_of(encoding)) {}

void RowEncoder::use(Tokenizer tokenizer) {
  std::vector<std::string> texts;
  std::vector<std::string> others;
  for (const auto& [column, encoder] : inputs_)
    (columns_[column].kind == Column::Kind::text ? texts : others)
        .push_back(in_quotes(columns_[column].name));
  if (texts.empty())
    refuse_key("model.pretrained",
               "this pretrained model reads text, but no column is of the kind \"text\"");
  if (texts.size() > 2 || !others.empty()) {
    others.resize(std::min<std::size_t>(others.size(), 5));
    refuse_key("data.schema",
               "a pretrained model reads one column of text or a pair, but there are also {}; "
               R"(set the kind of those to "ignore", or to "text" for one of the pair)",
               joined(others.empty() ? std::vector(texts.begin() + 2, texts.end()) : others));
  }
  tokenizer_ = std::move(tokenizer);
  spec_.text = "wordpiece";
  width_ = spec_.max_length = std::min(spec_.max_length, tokenizer_->longest());
}

Json RowEncoder::to_json(bool keeps_ignored) const {
  Json json{{"input", gives_tokens_ ? spec_.text : "columns"},
            {"label", label_ + 1},
            {"has_header", has_header_},
            {"decimal", spec_.decimal}};
  if (gives_tokens_)
    json.update({{"max_length", spec_.max_length}, {"hash_buckets", spec_.hash_buckets}});
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    if (keeps_ignored || columns_[i].kind != Column::Kind::ignore)
      json["columns"].push_back(column_to_json(columns_[i]));
    if (i == label_) json["label"] = json["columns"].size();
  }
  return json;
}

void RowEncoder::describe(DataSummary& summary, bool keeps_ignored) const {
  summary.outputs = summary.is_regression() ? 1 : std::ssize(summary.classes);
  if (summary.is_regression()) summary.target_scale = columns_[label_].scale.value_or(1);
  summary.kind = gives_tokens_ ? DataSummary::Kind::text : DataSummary::Kind::table;
  summary.vocabulary = gives_tokens_ ? vocabulary() : 0;
  summary.input = {{width_}, gives_tokens_, summary.vocabulary};
  if (!gives_tokens_) summary.input.ramps = normalised(assumed_ramps());
  summary.encoding = to_json(keeps_ignored);
}

std::vector<RowEncoder::Span> RowEncoder::spans() const {
  std::vector<Span> spans;
  for (std::int64_t first = 0; const auto& [column, encoder] : inputs_) {
    spans.push_back({column, first, encoder.width()});
    first += encoder.width();
  }
  return spans;
}

std::vector<Ramps> RowEncoder::assumed_ramps() const {
  std::vector<Ramps> all;
  for (const auto& [column, encoder] : inputs_)
    std::ranges::move(encoder.assumed_ramps(), std::back_inserter(all));
  return all;
}

Table::Layout RowEncoder::layout() const {
  Table::Layout layout{
      "the model's data", {}, has_header_, std::vector<bool>(columns_.size()), false, label_};
  for (const Column& column : columns_) layout.names.push_back(column.name);
  for (const auto& [column, encoder] : inputs_) layout.is_needed[column] = true;
  return layout;
}

void RowEncoder::encode(const Table::Row& row, float* values) const {
  std::fill_n(values, stored_width_, 0.0F);
  for (const auto& [column, encoder] : inputs_) {
    encoder.encode(row[column], values);
    values += encoder.stored_width();
  }
}

void RowEncoder::encode(const Table::Row& row, std::int32_t* pieces) const {
  const auto text = [&](std::size_t input) { return row[inputs_[input].first].written(); };
  const std::string second = text(inputs_.size() - 1);
  tokenizer_->encode(text(0),
                     inputs_.size() > 1 ? std::optional<std::string_view>(second) : std::nullopt,
                     {pieces, static_cast<std::size_t>(width_)});
}

void RowEncoder::encode(const Table::Row& row, std::int16_t* tokens) const {
  std::string text;
  for (const auto& [column, encoder] : inputs_) {
    if (!text.empty()) text += '\n';
    text += row[column].written();
  }
  std::int64_t count = 0;
  const auto add = [&](std::int64_t token) {
    tokens[count++] = static_cast<std::int16_t>(token);
    return count < width_ - 1;
  };
  add(1);
  if (spec_.text == "words") {
    for_each_word(text, [&](std::string_view word) {
      return add(3 + word_bucket(word, spec_.hash_buckets));
    });
  } else {
    for (const unsigned char byte : composed(text)) {
      if (!add(3 + byte)) break;
    }
  }
  add(2);
  std::fill(tokens + count, tokens + width_, 0);
}

}  // namespace noisefloor
