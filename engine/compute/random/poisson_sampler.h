#pragma once

#include "engine/compute/random/stream.h"

namespace noisefloor {

/// Draws batches that each record joins independently with probability `sample_rate`. It draws the
/// gaps between the members, so a batch costs its own size and not that of the data.
///
/// A gap is geometric, and the binary digits of a geometric number are independent (Knuth, TAOCP
/// 3.4.1). Each is decided by comparing random bytes with a 256-bit fraction. That takes integers
/// alone, and a step's distribution is within 2⁻²⁰⁰ of the ideal one in total variation.
class PoissonSampler {
 public:
  PoissonSampler(std::int64_t records, double sample_rate);

  /// The records of `step`'s batch, in order.
  std::vector<std::int64_t> batch(const Key& key, std::int64_t step) const;

  /// A probability, with its most significant byte first.
  using Fraction = std::array<std::uint8_t, 32>;

 private:
  std::int64_t records_;
  std::vector<Fraction> digits_;  ///< The chance that each of a gap's low digits is 1.
  Fraction skip_{};               ///< The chance that 2^(number of digits) records hold no member.
};

}  // namespace noisefloor
