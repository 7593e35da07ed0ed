#include "engine/data/records/identity.h"

#include <numeric>

namespace noisefloor {
namespace {

/// A wider table gets no sketches that leave out one column; its column hashes identify it.
constexpr std::size_t most_views = 40;

using Hashes = std::span<const std::uint64_t>;

/// Whether at least half of the smaller set, and at least `least` hashes, are in the other set.
bool overlap(Hashes a, Hashes b, std::size_t least) {
  // Compare only up to the last hash of a full sketch: below it, neither sketch omits a record.
  std::uint64_t bound = UINT64_MAX;
  for (const Hashes sketch : {a, b}) {
    if (sketch.size() == Sketch::size) bound = std::min(bound, sketch.back());
  }
  a = {a.begin(), std::ranges::upper_bound(a, bound)};
  b = {b.begin(), std::ranges::upper_bound(b, bound)};
  std::vector<std::uint64_t> shared;
  std::ranges::set_intersection(a, b, std::back_inserter(shared));
  return shared.size() >= least && 2 * shared.size() >= std::min(a.size(), b.size());
}

bool share_columns(const DataIdentity& a, const DataIdentity& b) {
  const auto bits = [](double sum, const auto& column) { return sum + column.second; };
  const std::map<std::uint64_t, double> others(b.columns.begin(), b.columns.end());
  double shared = 0;
  int columns = 0;
  for (const auto& [hash, worth] : a.columns) {
    shared += others.contains(hash) ? worth : 0;
    columns += others.contains(hash) ? 1 : 0;
  }
  return columns >= 2 &&
         2 * shared > std::min(std::accumulate(a.columns.begin(), a.columns.end(), 0.0, bits),
                               std::accumulate(b.columns.begin(), b.columns.end(), 0.0, bits));
}

}  // namespace

void Sketch::trim() {
  std::ranges::sort(hashes_);
  hashes_.erase(std::ranges::unique(hashes_).begin(), hashes_.end());
  if (hashes_.size() < size) return;
  hashes_.resize(size);
  bound_ = hashes_.back();
}

bool Sketch::is_varied(std::int64_t count) {
  trim();
  const double different = hashes_.size() < size
                               ? static_cast<double>(hashes_.size())
                               : size * 0x1p64 / static_cast<double>(hashes_.back());
  return different > 0.85 * static_cast<double>(count);
}

TableViews::TableViews(std::size_t columns)
    : without_column_(columns <= most_views ? columns : 0), column_sums_(columns) {}

void TableViews::add(std::span<const std::uint64_t> cells, bool is_in_test_file) {
  const std::uint64_t sum = std::accumulate(cells.begin(), cells.end(), std::uint64_t{0});
  files_.at(is_in_test_file ? 1 : 0).add(mix_bits(sum));
  if (is_in_test_file) return;
  ++rows_;
  for (std::size_t i = 0; i < cells.size(); ++i) column_sums_[i] += cells[i];
  for (std::size_t i = 0; i < without_column_.size(); ++i)
    without_column_[i].add(mix_bits(sum - cells[i]));
}

void TableViews::describe(const std::vector<std::size_t>& distinct, DataIdentity& identity) {
  identity.form = "a table";
  for (Sketch& file : files_) {
    if (auto hashes = file.hashes(); !hashes.empty()) identity.views.push_back(std::move(hashes));
  }
  for (Sketch& sketch : without_column_) {
    if (sketch.is_varied(rows_)) identity.views.push_back(sketch.hashes());
  }
  for (std::size_t i = 0; i < distinct.size(); ++i) {
    if (distinct[i] > 1)
      identity.columns.emplace_back(column_sums_[i], std::log2(std::min<double>(distinct[i], 256)));
  }
}

bool are_same_people(const DataIdentity& a, const DataIdentity& b) {
  if (overlap(a.sketch, b.sketch, 1) || share_columns(a, b)) return true;
  const auto views_of = [](const DataIdentity& identity) {
    std::vector<Hashes> views(identity.views.begin(), identity.views.end());
    views.emplace_back(identity.sketch);
    return views;
  };
  return std::ranges::any_of(views_of(a), [others = views_of(b)](Hashes view) {
    return std::ranges::any_of(others, [&](Hashes other) { return overlap(view, other, 8); });
  });
}

}  // namespace noisefloor
