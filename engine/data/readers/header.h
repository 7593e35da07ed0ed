#pragma once

#include <vector>

#include "engine/base/cell.h"

// Finds the title rows and the header above a table's records.
namespace noisefloor {

using TextRows = std::vector<std::vector<std::string>>;

struct TableHeader {
  std::size_t titles = 0;
  bool has_header = false;
  bool is_doubtful = false;  ///< Whether the columns disagree about has_header.
};

/// `rows` are the first rows of a table of `width` columns, as they are written.
TableHeader find_header(const TextRows& rows, std::size_t width, DecimalMarks marks);

/// A header's cells, one for each column. R leaves out the name of its row names, and NumPy writes
/// a # before the first.
std::vector<std::string> aligned_header(std::vector<std::string> row, std::size_t width);

}  // namespace noisefloor
