#pragma once

#include "engine/base/files.h"
#include "engine/base/monitor.h"
#include "engine/spec/bins.h"

// Draws rows from a trained synthesizer. That reads no record, so it costs no privacy.
namespace noisefloor {

inline constexpr const char* synthetic_file = "synthetic.csv";
inline constexpr std::int64_t max_synthetic_cells = 200'000'000;

class Synthesizer {
 public:
  /// `encoding` is the one in model.json, and `weights` is the file beside it.
  Synthesizer(const Json& encoding, const fs::path& weights);

  const BinnedTable& table() const { return table_; }
  std::int64_t most_rows() const { return max_synthetic_cells / std::ssize(order_); }

  /// Calls `take` with each row's bins, in the table's drawing order.
  void draw_bins(std::int64_t rows, std::uint64_t seed, const Monitor& monitor,
                 const std::function<void(std::span<const std::size_t>)>& take) const;

  /// The text of a CSV file. A stand-in has an empty column in place of each that is left out. Any
  /// other table has an apostrophe before a cell that a spreadsheet would take for a formula.
  std::string csv(std::int64_t rows, std::uint64_t seed, const Monitor& monitor,
                  bool is_stand_in = false) const;

 private:
  /// Shifts the logits until each column has its bins' noisy shares, which clipping distorts.
  void match_shares();
  /// The chances of column `i`'s bins, up to a factor.
  void find_chances(std::span<const float> logits, std::size_t i,
                    std::vector<double>& chances) const;
  /// Adds to the later columns' logits what follows from column `i` being in `bin`.
  void add_effect(std::size_t i, std::size_t bin, std::span<float> logits) const;

  BinnedTable table_;
  std::vector<std::size_t> order_;
  std::vector<std::size_t> firsts_;  ///< The first bin of each column, and then the number of bins.
  std::vector<float> start_;         ///< Every bin's logit before any column is drawn.
  /// For each bin, what it adds to the logits of all later columns.
  std::vector<std::vector<float>> effects_;
};

/// The synthesizer of an export's folder. `privacy` gets the guarantee in its model.json.
Synthesizer read_synthesizer(const fs::path& folder, Json& privacy);

}  // namespace noisefloor
