#pragma once

#include "engine/data/table/row_encoder.h"

namespace noisefloor {

/// Counts the input cells that a model cannot use: missing ones, and unknown categories.
class UnusableCells {
 public:
  /// Keeps references into `encoder`.
  explicit UnusableCells(const RowEncoder& encoder);

  /// Refuses a word where the model takes a number or a date.
  void add(const Table& table, const Table::Row& row);
  /// Adds a sentence for each kind that was found.
  void remark(std::vector<std::string>& remarks) const;

 private:
  struct Input {
    std::size_t place;
    std::string name;
    const Column* column;
    std::optional<CategoryIndex> categories;
  };
  struct Tally {
    std::int64_t count = 0;
    std::string first;
  };

  std::vector<Input> inputs_;
  Tally empty_;
  Tally unknown_;
  std::string scratch_;
};

}  // namespace noisefloor
