#pragma once

#include <map>

#include "engine/data/data_spec.h"
#include "engine/data/table/cell.h"

namespace noisefloor {

/// Whether a mark for a missing value may be a class in a label, as "none" is.
bool is_class_mark(std::string_view text);

/// One name for each class, in the classes' order: words by the alphabet, and then numbers. Labels
/// that differ only in case, in spaces or in a final full stop are one class.
std::vector<std::string> as_classes(const std::vector<std::string>& labels);

/// Numbers the labels of records as they are read.
class LabelSet {
 public:
  /// With `classes`, there are those and no others.
  explicit LabelSet(std::vector<std::string> classes = {});

  /// Returns a number for the label that holds until settle. Only a label of a record that
  /// `is_fitted` can make a class.
  std::int64_t add(const Cell& cell, bool is_fitted = true);

  /// Writes the classes and any remark into `summary`. Returns the class of each number that add
  /// gave, or −1.
  std::vector<std::int64_t> settle(DataSummary& summary) const;

 private:
  struct Label {
    std::string name;  ///< Empty unless a fitted record has it.
    std::string other_spelling;
    std::int64_t arrival = 0;
    std::int64_t records = 0;
  };

  std::vector<std::string> fixed_;
  std::map<std::string, Label> labels_;
};

}  // namespace noisefloor
