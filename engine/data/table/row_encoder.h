#pragma once

#include "engine/data/table/column.h"
#include "engine/data/table/table.h"
#include "engine/pretrained/word_piece.h"

namespace noisefloor {

/// Turns a table's row into a model's input. It is the same for training and for prediction, and
/// goes from one to the other as JSON.
///
/// Where the only inputs are text, they become tokens: 0 is padding, 1 starts a text, 2 ends it,
/// and byte or bucket b is b + 3.
class RowEncoder {
 public:
  /// The entries are complete. Of `spec`, it takes the settings for text and for decimal marks.
  RowEncoder(std::vector<Column> columns, std::size_t label, bool has_header, DataSpec spec);
  /// `date_order` is DataSpec's, for a file that has another than the training one.
  RowEncoder(const Json& encoding, const std::string& date_order);

  /// From then on tokens are a pretrained model's, and two columns of text are a pair. Refuses
  /// other inputs.
  void use(Tokenizer tokenizer);

  /// Sets the summary's kind, input, outputs and encoding. Its classes must be there.
  void describe(DataSummary& summary, bool keeps_ignored) const;
  /// What a file needs in order to be encoded, less the label.
  Table::Layout layout() const;
  const DataSpec& spec() const { return spec_; }
  const std::vector<Column>& columns() const { return columns_; }
  std::size_t label() const { return label_; }
  /// The columns of numbers and dates, the label among them.
  const std::vector<std::size_t>& quantities() const { return quantities_; }

  bool gives_tokens() const { return gives_tokens_; }
  bool has_tokenizer() const { return tokenizer_ != nullptr; }
  std::int64_t vocabulary() const {
    if (tokenizer_) return tokenizer_->size();
    return 3 + (spec_.text == "words" ? spec_.hash_buckets : 256);
  }
  std::int64_t width() const { return width_; }

  /// Each fills width() values.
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
  std::int64_t width_ = 0;
};

}  // namespace noisefloor
