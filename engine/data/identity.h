#pragma once

#include <span>

#include "engine/data/data_spec.h"

// How a ledger knows data again, after it was saved in another way or edited.
namespace noisefloor {

/// The least distinct hashes of a set, from which its overlap with another can be estimated.
class Sketch {
 public:
  void add(std::uint64_t hash) {
    if (hash >= bound_) return;
    hashes_.push_back(hash);
    if (hashes_.size() >= 4 * size) trim();
  }

  std::vector<std::uint64_t> hashes() {
    trim();
    return hashes_;
  }

  static constexpr std::size_t size = 256;

 private:
  void trim();

  std::vector<std::uint64_t> hashes_;
  std::uint64_t bound_ = UINT64_MAX;
};

/// Spreads a number's bits over all 64. It is a part of the workspace's format.
inline std::uint64_t scrambled(std::uint64_t value) {
  for (int round = 0; round < 2; ++round) value = (value ^ value >> 32) * 0x9E3779B97F4A7C15 + 1;
  return value ^ value >> 29;
}

/// Makes DataIdentity's views and columns from a table's rows.
class TableViews {
 public:
  explicit TableViews(std::size_t columns);

  /// `cells` has a hash for each cell, and 0 for a missing one.
  void add(std::span<const std::uint64_t> cells, bool is_in_test_file);

  /// `distinct` has the number of different values in each column, roughly.
  void describe(const std::vector<std::size_t>& distinct, DataIdentity& identity);

 private:
  std::int64_t rows_ = 0;
  std::array<Sketch, 2> files_;
  std::vector<Sketch> without_column_;
  std::vector<std::uint64_t> column_sums_;
};

/// Whether two sets share half of the smaller one's records, as they are or but for one column, or
/// share most of what their columns hold.
bool are_same_people(const DataIdentity& a, const DataIdentity& b);

}  // namespace noisefloor
