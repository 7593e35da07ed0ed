#pragma once

#include "engine/data/table/column_census.h"

namespace noisefloor {

/// One record of each unit of a set of arrays or pictures.
class ArrayCensus final : public Census {
 public:
  /// What the files' layout says.
  struct Layout {
    DataSummary::Kind kind;
    Shape shape;  ///< Of a record; empty for a folder of pictures, whose sizes differ.
    Json encoding;
    std::int64_t targets = 0;  ///< The numbers in a label; 0 if labels are words.
    bool has_whole_type = false;
    std::vector<std::string> classes;  ///< If the user or the files' format declares them.
  };

  ArrayCensus(DataSpec spec, Layout layout);

  void add_label(std::string_view word);
  void add_label(std::span<const double> numbers);
  void add_tokens(std::int64_t greatest);
  void add_picture(const Shape& size, bool has_colour);

  bool has_questions(const PreparationSettings& settings) const override;
  void describe(Queries& queries, const PreparationSettings& settings,
                DataSummary& prepared) const override;

 private:
  /// The classes that are known without a question.
  std::vector<std::string> known_classes(const PreparationSettings& settings) const;
  bool asks_of_inputs(const PreparationSettings& settings) const;
  void describe_pictures(Queries& queries, double units, DataSummary& prepared) const;
  void describe_tokens(Queries& queries, DataSummary& prepared) const;
  bool holds_classes(Queries& queries, double units) const;
  void describe_labels(Queries& queries, const PreparationSettings& settings, double units,
                       DataSummary& prepared) const;
  void describe_targets(Queries& queries, double units, DataSummary& prepared) const;

  DataSpec spec_;
  Layout layout_;
  double units_ = 0;
  double classes_like_ = 0;  ///< The labels that are one whole number, or one-hot.
  std::vector<ColumnCensus> targets_;
  std::vector<double> token_bits_ = std::vector<double>(25);
  Queries::Counts sizes_;
  double in_colour_ = 0;
};

/// The place of the 1 in a one-hot row of two numbers or more, if it is one.
std::optional<std::size_t> hot_place(std::span<const double> numbers);

/// The classes "0" to one below `count`.
std::vector<std::string> numbered_classes(std::int64_t count);

/// Labels from 0 stand for the model's outputs, as in PyTorch, so the gaps among them are classes.
std::vector<std::string> without_gaps(std::vector<std::string> classes);

/// The size that pictures get, given the one that they all have, if they do.
Shape picture_size(const DataSpec& spec, const Shape& common);

/// Pictures that all have one size keep it, if no side is longer than this.
inline constexpr std::int64_t longest_kept_side = 128;

}  // namespace noisefloor
