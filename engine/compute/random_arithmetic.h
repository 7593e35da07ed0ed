#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>

#include "engine/compute/portable.h"

// Turns a position in a stream into random words, and words into uniform values and Gaussians.
// The only library function called is the square root, which IEEE 754 fixes to the last
// bit.
namespace noisefloor {

inline constexpr std::int64_t block_words = 16;
using Block = std::array<std::uint32_t, block_words>;

/// A Stream with its key in it, as a kernel takes it.
struct KeyedStream {
  std::array<std::uint32_t, 8> key;
  std::uint32_t label;  ///< purpose + 256·part
  std::uint32_t step;
  std::uint32_t record;

  NOISEFLOOR_PORTABLE KeyedStream later_part(std::uint32_t parts) const {
    return {key, label + (parts << 8), step, record};
  }
};

NOISEFLOOR_PORTABLE void quarter_round(Block& x, int a, int b, int c, int d) {
  const auto mix = [&](int sum, int addend, int rotated, int bits) {
    x[sum] += x[addend];
    x[rotated] ^= x[sum];
    x[rotated] = x[rotated] << bits | x[rotated] >> (32 - bits);
  };
  mix(a, b, d, 16);
  mix(c, d, b, 12);
  mix(a, b, d, 8);
  mix(c, d, b, 7);
}

inline constexpr int counter_word = 12;

NOISEFLOOR_PORTABLE Block starting_state(const KeyedStream& stream, std::int64_t number) {
  Block start{0x61707865, 0x3320646e, 0x79622d32, 0x6b206574};
  for (int i = 0; i < 8; ++i) start[4 + i] = stream.key[i];
  start[counter_word] = static_cast<std::uint32_t>(number);
  start[13] = stream.label;
  start[14] = stream.step;
  start[15] = stream.record;
  return start;
}

/// ChaCha20's block function (RFC 8439, section 2.3). It is tested against libsodium's.
NOISEFLOOR_PORTABLE Block chacha20(const KeyedStream& stream, std::int64_t number) {
  const Block start = starting_state(stream, number);
  Block x = start;
  for (int round = 0; round < 20; round += 2) {
    for (int i = 0; i < 4; ++i) quarter_round(x, i, 4 + i, 8 + i, 12 + i);
    for (int i = 0; i < 4; ++i)
      quarter_round(x, i, 4 + (i + 1) % 4, 8 + (i + 2) % 4, 12 + (i + 3) % 4);
  }
  for (int i = 0; i < block_words; ++i) x[i] += start[i];
  return x;
}

/// In [0, 1).
NOISEFLOOR_PORTABLE float uniform_from(std::uint32_t word) {
  return static_cast<float>(static_cast<std::int32_t>(word >> 8)) * 0x1p-24F;
}

/// ln x for a normal float, as e·ln 2 + 2·artanh((m − 1)/(m + 1)) with x = m·2^e and m near 1.
NOISEFLOOR_PORTABLE float logarithm(float x) {
  constexpr std::int32_t root_half = 0x3F3504F3;
  const auto bits = std::bit_cast<std::int32_t>(x);
  const std::int32_t exponent = (bits - root_half) >> 23;
  const auto m = std::bit_cast<float>(bits - exponent * (1 << 23));
  const float s = (m - 1) / (m + 1);
  const float t = s * s;
  const float series = 2 + t * (2.0F / 3 + t * (2.0F / 5 + t * (2.0F / 7 + t * (2.0F / 9))));
  return static_cast<float>(exponent) * std::numbers::ln2_v<float> + s * series;
}

/// Three blocks are the high halves, the low halves and the angles of 16 pairs, and give a group of
/// 16 cosine values and then 16 sine values.
inline constexpr std::int64_t gaussian_group_words = 3 * block_words;
inline constexpr std::int64_t gaussian_group_values = 2 * block_words;

struct NormalPair {
  float cosine;
  float sine;
};

/// Box–Muller. A radius from 64 bits reaches 9.4σ.
NOISEFLOOR_PORTABLE NormalPair normal_pair(std::uint32_t high, std::uint32_t low,
                                           std::uint32_t angle) {
  const float uniform =
      static_cast<float>(high) * 0x1p-32F + (static_cast<float>(low) + 0.5F) * 0x1p-64F;
  const float radius = std::sqrt(-2 * logarithm(uniform));

  // Whole quarter turns are subtracted exactly. Taylor series cover the remaining eighth of a turn.
  constexpr std::uint32_t quarter = 1U << 30;
  constexpr std::uint32_t half = 1U << 31;
  const std::uint32_t quarters = (angle + quarter / 2) & (half | quarter);
  const float x = static_cast<float>(static_cast<std::int32_t>(angle - quarters)) *
                  (std::numbers::pi_v<float> * 0x1p-31F);
  const float t = x * x;
  const auto sine = std::bit_cast<std::uint32_t>(
      x + x * t * (-1.0F / 6 + t * (1.0F / 120 + t * (-1.0F / 5040 + t * (1.0F / 362880)))));
  const auto cosine = std::bit_cast<std::uint32_t>(
      1 + t * (-0.5F + t * (1.0F / 24 + t * (-1.0F / 720 + t * (1.0F / 40320)))));
  const auto is_odd = static_cast<std::uint32_t>(static_cast<std::int32_t>(quarters << 1) >> 31);
  const std::uint32_t swap = (sine ^ cosine) & is_odd;
  return {radius * std::bit_cast<float>(cosine ^ swap ^ ((quarters + quarter) & half)),
          radius * std::bit_cast<float>(sine ^ swap ^ (quarters & half))};
}

}  // namespace noisefloor
