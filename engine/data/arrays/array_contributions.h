#pragma once

#include <map>

#include "engine/data/records/column_contributions.h"
#include "engine/spec/data_summary.h"

namespace noisefloor {

/// One record of each unit of a set of arrays or pictures, kept for the noisy preparation.
struct ArrayContributions final : Contributions {
  /// What the files' layout and the settings say. No record decides any of it.
  struct Layout {
    DataSummary::Kind kind;
    Shape shape;  ///< Of a record; empty for a folder of pictures, whose sizes differ.
    Json encoding;
    std::int64_t targets = 0;  ///< The numbers in a label; 0 if labels are words.
    bool has_whole_type = false;
    std::vector<std::string> classes;  ///< If the user or the files' format declares them.
    std::int64_t picture_side = 0;     ///< See InputFormat.
  };

  void add_label(std::string_view word);
  void add_label(std::span<const double> numbers);
  void add_tokens(std::int64_t greatest);
  void add_picture(const Shape& size, bool has_colour);

  DataSpec spec;
  Layout layout;
  double units = 0;
  double class_like_labels = 0;  ///< The labels that are one whole number, or one-hot.
  std::vector<ColumnContributions> targets;
  /// The number of units whose greatest token id has each bit width.
  std::vector<double> token_bits = std::vector<double>(25);
  std::map<std::string, double> sizes;
  double in_colour = 0;
};

/// The place of the 1 in a one-hot row of two numbers or more, if it is one.
std::optional<std::size_t> one_hot_index(std::span<const double> numbers);

/// The classes "0" to one below `count`.
std::vector<std::string> numbered_classes(std::int64_t count);

/// Whole-number labels index the model's outputs, as in PyTorch: 0, 1 and 3 make four classes.
std::vector<std::string> fill_class_gaps(std::vector<std::string> classes);

/// Sets the classes and the outputs for next_token, or for multi_label with this many labels.
void describe_array_task(std::int64_t labels, DataSummary& summary);

/// The size that pictures are scaled to. `common` is the size that all share, or empty.
Shape picture_size(const DataSpec& spec, const Shape& common, std::int64_t usual_side);

/// Pictures that all have one size keep it, if no side is longer than this.
inline constexpr std::int64_t longest_kept_side = 128;

}  // namespace noisefloor
