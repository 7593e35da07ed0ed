#include "engine/compute/random/poisson_sampler.h"

#include <boost/multiprecision/cpp_int.hpp>

namespace noisefloor {
namespace {

using Wide = boost::multiprecision::uint512_t;
using Fraction = PoissonSampler::Fraction;

constexpr int fraction_bits = 256;

Fraction as_fraction(Wide scaled) {
  Fraction bytes{};
  for (std::size_t i = bytes.size(); i-- > 0; scaled >>= 8)
    bytes[i] = static_cast<std::uint8_t>(scaled & 0xFF);
  return bytes;
}

/// Reads a stream byte by byte.
class Coins {
 public:
  explicit Coins(const Stream& stream) : stream_(stream) {}

  /// True with probability `chance`. The first byte nearly always decides.
  bool toss(const Fraction& chance) {
    for (const std::uint8_t digit : chance) {
      if (const std::uint8_t drawn = next(); drawn != digit) return drawn < digit;
    }
    return false;
  }

 private:
  std::uint8_t next() {
    if (used_ % sizeof words_ == 0)
      fill_words(stream_, static_cast<std::int64_t>(used_ / sizeof(Block)), words_);
    return reinterpret_cast<const std::uint8_t*>(words_.data())[used_++ % sizeof words_];
  }

  Stream stream_;
  std::array<std::uint32_t, 8 * block_words> words_{};
  std::size_t used_ = 0;
};

}  // namespace

PoissonSampler::PoissonSampler(std::int64_t records, double sample_rate) : records_(records) {
  const Wide one = Wide(1) << fraction_bits;
  const auto rate = Wide(std::ldexp(sample_rate, fraction_bits));
  if (rate == 0) {
    records_ = 0;
    return;
  }
  // `empty` is the chance that a stretch of this length holds no member.
  Wide empty = one - rate;
  for (std::int64_t length = 1; empty > one / 2 && length < records; length *= 2) {
    digits_.push_back(as_fraction((empty << fraction_bits) / (one + empty)));
    empty = empty * empty >> fraction_bits;
  }
  skip_ = as_fraction(empty);
}

std::vector<std::int64_t> PoissonSampler::batch(const Key& key, std::int64_t step) const {
  Coins coins({&key, Purpose::sampling, static_cast<std::uint32_t>(step)});
  std::vector<std::int64_t> members;
  for (std::int64_t next = 0;; ++next) {
    while (next < records_ && coins.toss(skip_)) next += std::int64_t{1} << digits_.size();
    for (std::size_t digit = 0; digit < digits_.size(); ++digit)
      next += static_cast<std::int64_t>(coins.toss(digits_[digit])) << digit;
    if (next >= records_) return members;
    members.push_back(next);
  }
}

}  // namespace noisefloor
