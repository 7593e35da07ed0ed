#pragma once

#include <span>

#include "engine/base/cell.h"
#include "engine/data/readers/binary_cursor.h"

// How a table's parsed rows lie in a file of kept records. Only the build that wrote one reads it.
namespace noisefloor {

struct ParsedRow {
  std::span<const Cell> cells;
  std::uint64_t hash;  ///< A hash of its values, however they are written.
  std::int64_t place;
  /// A hash of its cells as they are written, in the first pass alone.
  std::uint64_t spelling;

  const Cell& operator[](std::size_t column) const { return cells[column]; }
};

void append_row(std::string& bytes, const ParsedRow& row);

/// Fills `cells`, whose texts then point into the cursor's bytes.
ParsedRow take_row(BinaryCursor& cursor, std::span<Cell> cells);

}  // namespace noisefloor
