#pragma once

#include "engine/spec/data_summary.h"

// Lets the ledger recognise a data set after it was edited or saved in another format.
namespace noisefloor {

/// A stand-in's name in the folder of the run that made it.
inline constexpr const char* stand_in_file = "stand-in.csv";
/// A stand-in's fingerprint ends with this and that run's id.
inline constexpr const char* stand_in_mark = " made by ";

/// A bottom-k sketch: a set's smallest distinct hashes, which estimate its overlap with another.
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

  /// Whether nearly all of this many hashes were different. Records that are often equal would
  /// match other people's by chance.
  bool is_varied(std::int64_t count);

  static constexpr std::size_t size = 256;

 private:
  void trim();

  std::vector<std::uint64_t> hashes_;
  std::uint64_t bound_ = UINT64_MAX;
};

/// Spreads a number's bits over all 64. Workspaces store its results, so it must not change.
inline std::uint64_t mix_bits(std::uint64_t value) {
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

/// Whether two data sets share half of the smaller one's records (ignoring up to one column), or
/// have identical columns that hold most of their information.
bool are_same_people(const DataIdentity& a, const DataIdentity& b);

}  // namespace noisefloor
