#pragma once

#include <array>
#include <random>
#include <string>

namespace noisefloor::testing {

/// `bytes` with a few random edits.
inline std::string mutated(std::string bytes, std::mt19937& random) {
  constexpr std::array<std::string_view, 16> pieces{
      "\"",           ",",  "\n",   "-", "9", "'", "(", "1e999", "99999999999",
      "\xFF\xFF\xFF", "[]", "null", " ", "/", "%", "0"};
  for (auto edits = 1 + random() % 3; edits > 0 && !bytes.empty(); --edits) {
    const std::size_t at = random() % bytes.size();
    const std::string piece(pieces.at(random() % pieces.size()));
    switch (random() % 8) {
      case 0:
        bytes.resize(at);
        break;
      case 1:
        bytes.erase(at, random() % 40);
        break;
      case 2:
        bytes.insert(at, bytes.substr(random() % bytes.size(), random() % 40));
        break;
      case 3:
        bytes.insert(at, piece);
        break;
      case 4:
        bytes[at] = static_cast<char>(random());
        break;
      default:
        bytes.replace(at, piece.size(), piece);
    }
  }
  return bytes;
}

}  // namespace noisefloor::testing
