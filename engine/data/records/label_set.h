#pragma once

#include <map>

#include "engine/base/cell.h"
#include "engine/spec/data_summary.h"

namespace noisefloor {

/// Whether a text that usually means a missing value, such as "none", can be a class label.
bool is_class_mark(std::string_view text);

/// One name for each class, in the classes' order: words by the alphabet, and then numbers. Labels
/// that differ only in case, in spaces or in a final full stop are one class.
std::vector<std::string> as_classes(const std::vector<std::string>& labels);

/// Numbers the labels of records as they are read.
class LabelSet {
 public:
  /// If `classes` is not empty, those are the only classes.
  explicit LabelSet(std::vector<std::string> classes = {}) : fixed_(std::move(classes)) {}

  /// Returns a provisional number for the label, which finalize maps to a class. A label becomes a
  /// class only if it is added with `is_fitted` at least once.
  std::int64_t add(const Cell& cell, bool is_fitted = true);

  /// Writes the classes and any remark into `summary`. Returns the class of each number that add
  /// gave, or −1.
  std::vector<std::int64_t> finalize(DataSummary& summary) const;

 private:
  struct Label {
    std::string name;  ///< Empty unless a fitted record has it.
    std::string other_spelling;
    std::int64_t index = 0;
    std::int64_t records = 0;
  };

  std::vector<std::string> fixed_;
  std::map<std::string, Label> labels_;
};

}  // namespace noisefloor
