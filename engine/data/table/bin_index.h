#pragma once

#include "engine/base/category_index.h"
#include "engine/spec/bins.h"

namespace noisefloor {

/// Finds a cell's bin in a column that is kept. It keeps a reference to it. Not thread-safe.
class BinIndex {
 public:
  explicit BinIndex(const BinnedColumn& column) : column_(column), alike_(column.values) {
    for (const std::string& value : column.values) places_.emplace(value, places_.size());
  }

  /// The bin of a cell that is listed or missing.
  std::optional<std::size_t> find_value(const Cell& cell) const {
    const bool is_binary = cell.text.empty() && !cell.is_missing();
    const auto found = is_binary ? places_.find(cell.written()) : places_.find(cell.text);
    if (found != places_.end()) return found->second;
    if (cell.is_missing()) return 0;
    if (column_.kind != Column::Kind::category && cell.type != Cell::Type::word) return {};
    const std::int64_t place = alike_.find(cell, scratch_);
    return place > 0 ? std::optional<std::size_t>(place) : std::nullopt;
  }

  std::size_t find(const Cell& cell) const {
    if (const auto listed = find_value(cell)) return *listed;
    const auto steps = column_.ranges() > 0 ? column_.in_steps(cell) : std::nullopt;
    if (!steps) return column_.other_bin();
    const auto inner = std::span(column_.edges).subspan(1, column_.ranges() - 1);
    return column_.values.size() + (std::ranges::upper_bound(inner, *steps) - inner.begin());
  }

 private:
  const BinnedColumn& column_;
  TextMap<std::size_t> places_;
  CategoryIndex alike_;
  mutable std::string scratch_;
};

}  // namespace noisefloor
