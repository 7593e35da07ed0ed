#pragma once

#include "engine/base/cell.h"
#include "engine/base/text.h"

namespace noisefloor {

/// Finds a cell among a list of categories or classes.
class CategoryIndex {
 public:
  /// What becomes of a number that is in the list only with other zeros, such as 7 for 007.
  enum class Zeros {
    may_differ,  ///< It matches, since a spreadsheet program may have dropped them.
    as_listed,   ///< It does not match, if any name in the list has zeros of its own.
  };

  explicit CategoryIndex(const std::vector<std::string>& names = {},
                         Zeros zeros = Zeros::may_differ) {
    bool has_padding = false;
    for (std::int64_t place = 0; const std::string& name : names) {
      const Cell cell = parse_name(name);
      places_.emplace(cell.canonical(), place);
      if (cell.is_number()) by_value_.emplace(cell.number + 0.0, place);
      has_padding = has_padding || cell.padding.width > 0;
      ++place;
    }
    if (zeros == Zeros::as_listed && has_padding) by_value_.clear();
  }

  /// Its place in the list, or −1.
  std::int64_t find(const Cell& cell, std::string& scratch) const {
    if (const auto found = places_.find(cell.canonical(scratch)); found != places_.end())
      return found->second;
    const auto found = cell.is_number() ? by_value_.find(cell.number + 0.0) : by_value_.end();
    return found != by_value_.end() ? found->second : -1;
  }

 private:
  TextMap<std::int64_t> places_;
  std::unordered_map<double, std::int64_t> by_value_;
};

}  // namespace noisefloor
