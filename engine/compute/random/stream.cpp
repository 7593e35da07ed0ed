#include "engine/compute/random/stream.h"

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <string>

#include <sodium.h>

#include "engine/compute/kernels/simd_step.h"

namespace noisefloor {
namespace {

static_assert(std::endian::native == std::endian::little,
              "streams are read as little-endian words");

void check_length(const Stream& stream, std::int64_t blocks, std::int64_t parts) {
  if (stream.part + parts > 1 << 24 || blocks >= 0xFFFF'FFFFLL)
    throw std::length_error("a random stream was read past its end, where it would repeat");
}

std::uint32_t label(const Stream& stream) {
  return static_cast<std::uint32_t>(stream.purpose) | stream.part << 8;
}

void start_sodium() {
  static const bool started = sodium_init() >= 0;
  if (!started) throw std::runtime_error("the operating system gives no secure randomness");
}

template <typename Number>
void fill_in_batches(const Stream& stream, std::int64_t first, std::span<Number> values) {
  constexpr std::int64_t batch = simd::gaussian_batch_values;
  // No value takes more than half a block of either part.
  KeyedStream own = keyed(stream, (first + std::ssize(values) + batch) / 2, 2);
  while (!values.empty()) {
    const std::int64_t count = std::min(batch - first % batch, std::ssize(values));
    if (count == batch) {
      simd::gaussians(own, first / batch, values.template first<batch>());
    } else {
      std::array<Number, batch> normals;
      simd::gaussians(own, first / batch, normals);
      std::copy_n(normals.begin() + first % batch, count, values.begin());
    }
    values = values.subspan(count);
    first += count;
  }
  sodium_memzero(&own, sizeof own);
}

}  // namespace

Key::Key(const Bytes& bytes) : bytes_(bytes) { start_sodium(); }
Key::~Key() { sodium_memzero(bytes_.data(), bytes_.size()); }

Key Key::from_system() {
  Key key(Bytes{});
  randombytes_buf(key.bytes_.data(), key.bytes_.size());
  return key;
}

Key Key::from_seed(std::int64_t seed) {
  const std::string text = "noisefloor seed " + std::to_string(seed);
  Key key(Bytes{});
  crypto_hash_sha256(key.bytes_.data(), reinterpret_cast<const unsigned char*>(text.data()),
                     text.size());
  return key;
}

KeyedStream keyed(const Stream& stream, std::int64_t blocks, std::int64_t parts) {
  check_length(stream, blocks, parts);
  KeyedStream result{{}, label(stream), stream.step, stream.record};
  std::memcpy(result.key.data(), stream.key->data(), sizeof result.key);
  return result;
}

void fill_words(const Stream& stream, std::int64_t first_block, std::span<std::uint32_t> words) {
  check_length(stream, first_block + std::ssize(words) / block_words, 1);
  if (words.empty()) return;
  const std::array nonce{label(stream), stream.step, stream.record};
  std::ranges::fill(words, 0);
  auto* bytes = reinterpret_cast<unsigned char*>(words.data());
  crypto_stream_chacha20_ietf_xor_ic(bytes, bytes, words.size_bytes(),
                                     reinterpret_cast<const unsigned char*>(nonce.data()),
                                     static_cast<std::uint32_t>(first_block), stream.key->data());
}

void fill_uniform(const Stream& stream, std::span<float> values) {
  std::array<std::uint32_t, 1024> words;
  for (std::int64_t done = 0; done < std::ssize(values); done += std::ssize(words)) {
    const std::int64_t count = std::min(std::ssize(words), std::ssize(values) - done);
    fill_words(stream, done / block_words, std::span(words).first(count));
    for (std::int64_t i = 0; i < count; ++i) values[done + i] = uniform_from(words[i]);
  }
}

void fill_gaussian(const Stream& stream, std::int64_t first, std::span<float> values) {
  fill_in_batches(stream, first, values);
}

void fill_gaussian(const Stream& stream, std::int64_t first, std::span<double> values) {
  fill_in_batches(stream, first, values);
}

}  // namespace noisefloor
