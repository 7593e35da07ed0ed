#include "engine/data/records/holdout.h"

#include <bit>

#include <sodium.h>

#include "engine/base/checksum.h"
#include "engine/data/records/identity.h"

namespace noisefloor {

std::uint64_t record_hash(std::string_view bytes) {
  constexpr std::array<unsigned char, crypto_shorthash_siphash24_KEYBYTES> key{};
  std::array<unsigned char, crypto_shorthash_siphash24_BYTES> hash{};
  crypto_shorthash_siphash24(hash.data(), reinterpret_cast<const unsigned char*>(bytes.data()),
                             bytes.size(), key.data());
  return std::bit_cast<std::uint64_t>(hash);
}

void describe_split(SplitHashes hashes, bool keeps_file_whole, DataSummary& summary) {
  auto& [train, test] = hashes;
  if (!keeps_file_whole) {
    summary.remarks.insert(
        summary.remarks.begin(),
        {fmt::format("There is no test file, so about a fifth of the records is held out.{}",
                     summary.protection == Protection::training
                         ? " Those are declared public, and are not protected."
                         : "")});
  }
  for (auto& side : hashes) std::ranges::sort(side);
  // If rows take few distinct values, different people often have equal rows, so equal rows in both
  // files are no evidence of overlap.
  const auto is_varied = [](const std::vector<std::uint64_t>& sorted) {
    std::size_t repeats = 0;
    for (std::size_t i = 1; i < sorted.size(); ++i) repeats += sorted[i] == sorted[i - 1] ? 1 : 0;
    return 2 * repeats < sorted.size();
  };
  const auto is_mostly_in = [](const auto& some, const auto& sorted) {
    const auto is_shared = [&](std::uint64_t hash) {
      return std::ranges::binary_search(sorted, hash);
    };
    return 2 * std::ranges::count_if(some, is_shared) > std::ssize(some);
  };
  const bool overlap = is_mostly_in(test, train) || is_mostly_in(train, test);
  if (overlap && summary.unit == "row" && (is_varied(train) || train == test)) {
    summary.tests_on_training_records = true;
    summary.remarks.push_back(
        {"Many test records are training records too, so the scores are too "
         "hopeful, and ε does not cover a person who is in both files.",
         true});
  }
  summary.identity.fingerprint =
      sha256({reinterpret_cast<const char*>(train.data()), 8 * train.size()});
  Sketch sketch;
  for (const std::uint64_t hash : train) sketch.add(hash);
  summary.identity.sketch = sketch.hashes();
  if (test.empty() || summary.protection != Protection::all) return;
  Sketch of_test;
  for (const std::uint64_t hash : test) of_test.add(hash);
  summary.identity.views.push_back(of_test.hashes());
}

}  // namespace noisefloor
