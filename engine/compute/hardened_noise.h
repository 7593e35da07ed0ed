#pragma once

#include "engine/compute/random_arithmetic.h"

// Floating-point noise misses some values, and which ones a noisy sum misses can give the sum away
// (Mironov 2012; Jin et al. 2022). Hardened noise is therefore drawn in double precision, and the
// noisy sum is rounded to a grid that is over 2³⁰ times as coarse as the noise's error. The result
// is, to that precision, a rounding of the ideal Gaussian mechanism, which costs no privacy.
namespace noisefloor {

/// The greatest power of two that is at most 1/256 of `deviation`.
NOISEFLOOR_PORTABLE double noise_grid(double deviation) {
  constexpr std::uint64_t exponent = 0x7FF0'0000'0000'0000;
  return std::bit_cast<double>(std::bit_cast<std::uint64_t>(deviation) & exponent) * 0x1p-8;
}

/// value + deviation · normal, rounded to the noise's grid.
NOISEFLOOR_PORTABLE double with_hardened_noise(double value, double deviation, double normal) {
  // The last bit of a double of this size is one step of the grid.
  const double large = noise_grid(deviation) * 0x1.8p52;
  return value + deviation * normal + large - large;
}

/// A whole number below 2⁵², converted in a way that every vector unit has.
NOISEFLOOR_PORTABLE double as_double(std::uint64_t whole) {
  return std::bit_cast<double>(whole | 0x4330'0000'0000'0000) - 0x1p52;
}

/// `logarithm` in double precision.
NOISEFLOOR_PORTABLE double precise_logarithm(double x) {
  constexpr std::uint64_t one = 0x3FF0'0000'0000'0000;
  constexpr std::uint64_t root_half = 0x3FE6'A09E'667F'3BCD;
  const auto bits = std::bit_cast<std::uint64_t>(x);
  const std::uint64_t exponent = (bits + one - root_half) >> 52;
  const auto m = std::bit_cast<double>(bits + one - (exponent << 52));
  const double s = (m - 1) / (m + 1);
  const double t = s * s;
  const double u = t * t;
  const double even = 2 + u * (2.0 / 5 + u * (2.0 / 9 + u * (2.0 / 13 + u * (2.0 / 17))));
  const double odd = 2.0 / 3 + u * (2.0 / 7 + u * (2.0 / 11 + u * (2.0 / 15)));
  return (as_double(exponent) - 1023) * std::numbers::ln2 + s * (even + t * odd);
}

/// Each of 16 pairs takes one word from each of four blocks. Value i of group g of a batch is at
/// place i · hardened_batch_groups + g, with the 16 cosine values first.
inline constexpr std::int64_t hardened_group_blocks = 4;
inline constexpr std::int64_t hardened_batch_groups = 16;
inline constexpr std::int64_t hardened_batch_values = hardened_batch_groups * gaussian_group_values;

/// Whether a radius is so far out that its 64 bits have under 44 significant ones.
NOISEFLOOR_PORTABLE bool needs_more_bits(std::uint32_t radius_high) {
  return radius_high < 1U << 12;
}

/// 512 further bits of the radius of pair number `pair`, as a fraction. With them the tails end
/// only at 28σ.
NOISEFLOOR_PORTABLE double further_bits(const KeyedStream& stream, std::int64_t pair) {
  const Block words = chacha20(stream.later_part(1), pair);
  double fraction = 0.5;
  for (int i = 0; i < block_words; ++i) fraction = (fraction + as_double(words[i])) * 0x1p-32;
  return fraction;
}

/// Box–Muller in double precision, which writes to `first` and `second`. `further` continues the
/// radius's bits, and is usually 0.5.
NOISEFLOOR_PORTABLE void precise_pair(std::uint64_t radius_high, std::uint64_t radius_low,
                                      std::uint64_t angle_high, std::uint64_t angle_low,
                                      double further, double& first, double& second) {
  const double uniform =
      as_double(radius_high) * 0x1p-32 + (as_double(radius_low) + further) * 0x1p-64;
  const double radius = std::sqrt(-2 * precise_logarithm(uniform));

  // The top two bits choose a quarter of the circle, and the rest an angle from its middle.
  constexpr std::uint64_t sign = std::uint64_t{1} << 63;
  const std::uint64_t angle = angle_high << 32 | angle_low;
  const double x = (as_double(angle << 2 >> 12) - (0x1p51 - 0.5)) * (std::numbers::pi * 0x1p-53);
  const double t = x * x;
  const double u = t * t;
  const double sine = x * (1 + u * (1.0 / 120 + u * (1.0 / 362880 + u * (1.0 / 6227020800))) -
                           t * (1.0 / 6 + u * (1.0 / 5040 + u * (1.0 / 39916800))));
  const double cosine = 1 + u * (1.0 / 24 + u * (1.0 / 40320 + u * (1.0 / 479001600))) -
                        t * (0.5 + u * (1.0 / 720 + u * (1.0 / 3628800 + u * (1.0 / 87178291200))));
  const auto cosine_bits = std::bit_cast<std::uint64_t>(cosine);
  const auto sine_bits = std::bit_cast<std::uint64_t>(sine);
  const auto is_odd = static_cast<std::uint64_t>(static_cast<std::int64_t>(angle << 1) >> 63);
  const std::uint64_t swap = (sine_bits ^ cosine_bits) & is_odd;
  first = radius * std::bit_cast<double>(cosine_bits ^ swap ^ ((angle ^ angle << 1) & sign));
  second = radius * std::bit_cast<double>(sine_bits ^ swap ^ (angle & sign));
}

}  // namespace noisefloor
