#include "engine/base/checksum.h"

#include <array>
#include <fstream>

#include <boost/hash2/sha1.hpp>
#include <fmt/ranges.h>
#include <sodium.h>

#include "engine/base/byte_stream.h"

namespace noisefloor {
namespace {

/// Hashes what `next` returns, until that is empty.
template <typename Next>
std::string sha256_of_pieces(const Next& next) {
  crypto_hash_sha256_state state;
  crypto_hash_sha256_init(&state);
  for (auto piece = next(); !piece.empty(); piece = next())
    crypto_hash_sha256_update(&state, reinterpret_cast<const unsigned char*>(piece.data()),
                              piece.size());
  std::array<unsigned char, crypto_hash_sha256_BYTES> hash{};
  crypto_hash_sha256_final(&state, hash.data());
  return fmt::format("{:02x}", fmt::join(hash, ""));
}

}  // namespace

std::string sha256(std::string_view bytes) {
  return sha256_of_pieces([&] { return std::exchange(bytes, {}); });
}

std::string git_blob_name(std::string_view bytes) {
  const std::string blob = fmt::format("blob {}{}{}", bytes.size(), '\0', bytes);
  boost::hash2::sha1_160 hash;
  hash.update(blob.data(), blob.size());
  return to_string(hash.result());
}

std::string file_sha256(const fs::path& path, bool unpacked, const Monitor& monitor) {
  constexpr std::size_t piece = 1 << 22;
  const auto content = open_file(path);
  std::ifstream stored(path, std::ios::binary);
  const auto size = static_cast<double>(fs::file_size(path) + 1);
  return sha256_of_pieces([&] {
    monitor("Checking", unpacked ? content->fraction()
                        : stored ? static_cast<double>(stored.tellg()) / size
                                 : 1);
    if (unpacked) return content->read(piece);
    std::string bytes(piece, 0);
    bytes.resize(stored.read(bytes.data(), piece).gcount());
    return bytes;
  });
}

}  // namespace noisefloor
