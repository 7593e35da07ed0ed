#pragma once

#include <array>

#include "engine/base/cell.h"

namespace noisefloor {

/// Checks numbers such as 15,179 that can be read two ways. It never changes how a cell is read. It
/// refuses a file whose other cells contradict that reading, and asks if none confirms it.
class DecimalCheck {
 public:
  /// `separator` is RowSource::separator.
  DecimalCheck(DecimalMarks marks, char separator)
      : marks_(marks), doubts_points_(separator != ',' && separator != 0) {}

  /// Returns whether the cell is in doubt.
  bool add(std::string_view text);

  /// Whether a plain number can still tell anything, which a formatted one always can.
  bool needs_plain_numbers() const {
    return !is_settled() && (doubts_points_ || !doubtful_.empty());
  }

  /// Says which cell can be read two ways. Empty if there is no doubt.
  std::string doubt() const;

 private:
  bool is_settled() const { return !needs_[0].empty() || !needs_[1].empty(); }

  DecimalMarks marks_;
  bool doubts_points_;  ///< Whether 1.234 may be over a thousand.
  /// For the point and for the comma: a cell that needs that mark, and one that was only taken to
  /// have it.
  std::array<std::string, 2> needs_;
  std::array<std::string, 2> guessed_;
  std::string doubtful_;
};

}  // namespace noisefloor
