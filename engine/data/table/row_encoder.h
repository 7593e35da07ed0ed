#pragma once

#include "engine/base/category_index.h"
#include "engine/data/table/table.h"
#include "engine/data/text/word_piece.h"
#include "engine/spec/schema.h"

namespace noisefloor {

/// The lengths of a year and a week in days. A date gets a sine and a cosine input for each.
inline constexpr std::array date_cycles{365.2425, 7.0};

/// Turns one column's cells into inputs. Its schema entry must be complete. Not thread-safe.
class ColumnEncoder {
 public:
  explicit ColumnEncoder(Column column);

  /// Writes stored_width() values into zeroed memory. A missing or unreadable value leaves zeros.
  /// A category is one number; see OneHot.
  void encode(const Cell& cell, float* values) const;
  std::int64_t width() const { return width_; }
  bool is_category() const { return column_.kind == Column::Kind::category; }
  std::int64_t stored_width() const { return is_category() ? 1 : width_; }
  /// The ramps of each of its inputs, if no more is known than the schema entry.
  std::vector<Ramps> assumed_ramps() const;

 private:
  Column column_;
  std::int64_t width_ = 0;
  CategoryIndex places_;
  mutable std::string scratch_;
};

/// Turns a table's row into a model's input. It is the same for training and for prediction, and
/// goes from one to the other as JSON.
///
/// Where the only inputs are text, they become tokens: 0 is padding, 1 starts a text, 2 ends it,
/// and byte or bucket b is b + 3.
class RowEncoder {
 public:
  /// Each schema entry must be complete. Only the text and decimal settings of `spec` are used.
  RowEncoder(std::vector<Column> columns, std::size_t label, bool has_header, DataSpec spec);
  /// Restores an encoder. What `file` says of dates overrides what the training file had.
  RowEncoder(const Json& encoding, const DataSpec& file);

  /// Switches to a pretrained model's tokenizer. Refuses any inputs but one text column or a pair.
  void use(Tokenizer tokenizer);

  /// Sets the summary's kind, input, outputs and encoding. Its classes must be set already.
  void describe(DataSummary& summary, bool keeps_ignored) const;
  /// The columns that a file needs in order to be encoded. The label is not needed.
  Table::Layout layout() const;
  const DataSpec& spec() const { return spec_; }
  const std::vector<Column>& columns() const { return columns_; }
  std::size_t label() const { return label_; }
  /// The columns of numbers and dates, the label among them.
  const std::vector<std::size_t>& quantities() const { return quantities_; }

  /// Where one column's inputs lie in an encoded row. A number's value comes first, and its
  /// missing flag last. A category's listed values come before its buckets.
  struct Span {
    std::size_t column;
    std::int64_t first;
    std::int64_t width;
  };
  std::vector<Span> spans() const;
  /// See ColumnEncoder::assumed_ramps. They are not yet normalised.
  std::vector<Ramps> assumed_ramps() const;

  bool gives_tokens() const { return gives_tokens_; }
  bool has_tokenizer() const { return tokenizer_ != nullptr; }
  std::int64_t vocabulary() const {
    if (tokenizer_) return tokenizer_->size();
    return 3 + (spec_.text == "words" ? spec_.hash_buckets : 256);
  }
  std::int64_t width() const { return width_; }

  /// The values of a stored row, which has one for each category.
  std::int64_t stored_width() const { return gives_tokens_ ? width_ : stored_width_; }

  /// Each fills stored_width() values.
  void encode(const Table::Row& row, float* values) const;
  void encode(const Table::Row& row, std::int16_t* tokens) const;
  void encode(const Table::Row& row, std::int32_t* pieces) const;

 private:
  Json to_json(bool keeps_ignored) const;

  std::vector<Column> columns_;
  std::vector<std::size_t> quantities_;
  std::size_t label_;
  bool has_header_;
  DataSpec spec_;
  std::vector<std::pair<std::size_t, ColumnEncoder>> inputs_;
  Tokenizer tokenizer_;
  bool gives_tokens_ = true;
  std::int64_t stored_width_ = 0;
  std::int64_t width_ = 0;
};

}  // namespace noisefloor
