#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/compute/random_arithmetic.h"

// Every random value is a function of key, purpose, step and index alone: a place in a ChaCha20
// stream (RFC 8439). There is no generator with a state, so no order of use can change a value.
namespace noisefloor {

/// 256 secret bits. They are wiped when the key is destroyed, and nothing writes them anywhere.
class Key {
 public:
  using Bytes = std::array<unsigned char, 32>;

  static Key from_system();
  /// Whoever knows the seed knows the key, and can remove the noise.
  static Key from_seed(std::int64_t seed);
  static Key from(std::optional<std::int64_t> seed) {
    return seed ? from_seed(*seed) : from_system();
  }

  explicit Key(const Bytes& bytes);
  Key(const Key&) = default;
  Key& operator=(const Key&) = default;
  ~Key();

  const unsigned char* data() const { return bytes_.data(); }

 private:
  Bytes bytes_;
};

/// These numbers decide what a seed gives; they never change.
enum class Purpose : std::uint8_t {
  none = 0,  ///< No run reads this one; the RFC's test vectors do.
  weights = 1,
  sampling = 2,
  noise = 3,
  dropout = 4,
  augmentation = 5,
  clip_count = 6,
  audit = 7,
  playground = 8,
  count = 9,
  preparation = 10,
  scores = 11,
};

/// The nonce is three little-endian words: purpose + 256·part, step, record.
struct Stream {
  const Key* key;
  Purpose purpose;
  std::uint32_t step = 0;
  std::uint32_t part = 0;  ///< Below 2²⁴: a layer, a parameter, a copy of a record.
  std::uint32_t record = 0;
};

/// The stream with its key copied in, for a kernel that reads `blocks` blocks from each of `parts`
/// consecutive parts. Throws if that is past the stream's end.
KeyedStream keyed(const Stream& stream, std::int64_t blocks, std::int64_t parts = 1);

/// The stream's words from the start of 64-byte block `first_block` on.
void fill_words(const Stream& stream, std::int64_t first_block, std::span<std::uint32_t> words);

/// Uniform values in [0, 1), from the stream's start.
void fill_uniform(const Stream& stream, std::span<float> values);

/// Standard normal values number `first` on. The tails are right out to 8σ and end at 9.4σ.
void fill_gaussian(const Stream& stream, std::int64_t first, std::span<float> values);

/// Other standard normal values, for hardened noise; see engine/compute/hardened_noise.h. They also
/// read the stream's next part.
void fill_gaussian(const Stream& stream, std::int64_t first, std::span<double> values);

}  // namespace noisefloor
