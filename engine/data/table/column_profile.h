#pragma once

#include "engine/spec/data_summary.h"
#include "engine/spec/schema.h"

namespace noisefloor {

/// Exact statistics of one column's cells, from which its kind and its encoding are inferred.
class ColumnProfile {
 public:
  /// `given` has the column's name, and whatever the user's schema says of it.
  explicit ColumnProfile(Column given) : given_(std::move(given)) {}

  void observe(const Cell& cell);

  const Column& given() const { return given_; }
  Column& given() { return given_; }
  /// The kind that the user gave, or else the one inferred from the cells.
  Column::Kind kind() const;
  /// The column's schema entry for `kind`, with what the user left out fitted to the cells.
  Column fitted(Column::Kind kind, bool is_label = false) const;
  ColumnSummary summary(Column::Kind kind, bool is_public) const;

  /// Numbers are counted only far enough to tell a quantity from a class.
  std::size_t distinct() const { return words_.size() + numbers_.size() + padded_.size(); }
  /// Whether there are many values, and most occur once: a quantity or an identifier, not a class.
  bool is_mostly_distinct() const;
  /// Whether the cells are numbers, apart from a few words that are reported as mistakes.
  bool holds_numbers() const;
  /// Whether its numbers are codes, such as ZIP codes. See Cell::is_code.
  bool holds_codes() const { return 50 * code_cells_ > present_ && 2 * fractions_ < values_.count; }
  /// "dates" or "numbers", if its words look like those in a form that is not read; or else null.
  const char* unread_kind() const;
  /// The first of its words.
  const std::string& example() const { return example_; }
  bool holds_words() const { return word_cells_ > 0 && !holds_numbers(); }
  bool is_whole() const { return fractions_ == 0; }
  bool has_plus_sign() const { return words_.contains("+"); }

 private:
  struct Moments {
    void add(double value);

    std::int64_t count = 0;
    double mean = 0;
    double squares = 0;
    double least = INFINITY;
    double most = -INFINITY;
  };

  void observe_number(const Cell& cell);
  void observe_form(std::string_view word);
  DateOrder date_order() const;
  const Moments& moments(Column::Kind kind) const;
  std::vector<std::string> commonest() const;
  /// If a few huge values, such as 999999999 for "unknown", would squeeze all the others together,
  /// this scales `column` by its quartiles and bounds it.
  void resist_outliers(Column& column) const;

  Column given_;
  std::int64_t present_ = 0;
  std::int64_t missing_ = 0;
  std::int64_t word_cells_ = 0;
  std::int64_t spaces_ = 0;
  std::int64_t date_cells_ = 0;
  std::int64_t code_cells_ = 0;
  std::int64_t fractions_ = 0;
  std::int64_t like_dates_ = 0;  ///< Among the first words.
  std::int64_t like_numbers_ = 0;
  std::string example_;
  bool is_rising_ = true;
  Moments values_;
  std::vector<double> sample_;  ///< Every `stride_`-th number.
  std::int64_t stride_ = 1;
  std::array<Moments, 2> dates_;  ///< Read with the day first, and with the month first.
  std::unordered_map<std::string, std::int64_t> words_;
  std::unordered_map<double, std::int64_t> numbers_;
  std::unordered_map<std::string, std::int64_t> padded_;  ///< Numbers such as 007 and 250.10.
};

}  // namespace noisefloor
