#include "engine/compute/kernels/simd_step.h"

#include "engine/compute/kernels/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/compute/kernels/simd_step.cpp"
#include <hwy/foreach_target.h>
// This comes after foreach_target.h, as Highway requires.
#include <hwy/highway.h>

// The loops over floats are over the scalar functions that a GPU runs. The compiler makes vectors
// of them, once for each of Highway's targets.
HWY_BEFORE_NAMESPACE();
namespace noisefloor::simd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr int groups = gaussian_batch_groups;
using Tag = hn::CappedTag<std::uint32_t, groups>;
/// Each word of a group's blocks, for all the groups of a batch.
using Words = std::array<std::uint32_t, hardened_group_blocks * block_words * groups>;

template <int Bits>
HWY_INLINE void mix(hn::Vec<Tag>& sum, hn::Vec<Tag> addend, hn::Vec<Tag>& rotated) {
  sum = hn::Add(sum, addend);
  rotated = hn::Xor(rotated, sum);
#if HWY_TARGET == HWY_AVX2
  // AVX2 has no rotate instruction, but a rotation by whole bytes is a shuffle.
  if constexpr (Bits % 8 == 0) {
    constexpr std::uint32_t order = std::rotl(0x03020100U, Bits);
    rotated = hn::TableLookupBytes(
        rotated, hn::Dup128VecFromValues(Tag(), order, order + 0x04040404, order + 0x08080808,
                                         order + 0x0C0C0C0C));
    return;
  }
#endif
  rotated = hn::RotateRight<32 - Bits>(rotated);
}

/// chacha20 for one `block` of each group from `first` on, with a group to each lane of a vector.
void fill_block(const Block& start, int blocks, int block, int first, Words& words) {
  const Tag d;
  const auto numbers = hn::Add(hn::Mul(hn::Iota(d, first), hn::Set(d, blocks)),
                               hn::Set(d, start[counter_word] + block));
  const auto starting = [&](int i)
                            HWY_ATTR { return i == counter_word ? numbers : hn::Set(d, start[i]); };
  std::array<hn::Vec<Tag>, block_words> x;
#pragma GCC unroll 16
  for (int i = 0; i < block_words; ++i) x[i] = starting(i);
  // Quarter rounds are interleaved, since each operation in one depends on the last. Sixteen
  // registers have room for only two.
  constexpr int together = hn::MaxLanes(d) == 16 ? 4 : 2;
  const auto four_quarter_rounds = [&](int diagonal) HWY_ATTR {
    const auto at = [&](int row, int i)
                        HWY_ATTR -> auto& { return x[4 * row + (i + row * diagonal) % 4]; };
#pragma GCC unroll 4
    for (int begin = 0; begin < 4; begin += together) {
      const int end = begin + together;
#pragma GCC unroll 4
      for (int i = begin; i < end; ++i) mix<16>(at(0, i), at(1, i), at(3, i));
#pragma GCC unroll 4
      for (int i = begin; i < end; ++i) mix<12>(at(2, i), at(3, i), at(1, i));
#pragma GCC unroll 4
      for (int i = begin; i < end; ++i) mix<8>(at(0, i), at(1, i), at(3, i));
#pragma GCC unroll 4
      for (int i = begin; i < end; ++i) mix<7>(at(2, i), at(3, i), at(1, i));
    }
  };
  for (int round = 0; round < 10; ++round) {
#pragma GCC unroll 2
    for (int diagonal = 0; diagonal < 2; ++diagonal) four_quarter_rounds(diagonal);
  }
#pragma GCC unroll 16
  for (int i = 0; i < block_words; ++i)
    hn::Store(hn::Add(x[i], starting(i)), d, &words[(block * block_words + i) * groups + first]);
}

/// For groups of `blocks` blocks each.
void fill_blocks(const KeyedStream& stream, std::int64_t first_group, int blocks, Words& words) {
  const Block start = starting_state(stream, blocks * first_group);
  for (int block = 0; block < blocks; ++block) {
    for (int first = 0; first < groups; first += hn::MaxLanes(Tag()))
      fill_block(start, blocks, block, first, words);
  }
}

void PreciseGaussians(const KeyedStream& stream, std::int64_t first_group,
                      double* HWY_RESTRICT values) {
  HWY_ALIGN Words words;
  fill_blocks(stream, first_group, hardened_group_blocks, words);
  // Word i of group g is at place i · groups + g, as its cosine value is.
  constexpr int pairs = block_words * groups;
  const std::uint32_t* first = words.data();
  std::uint32_t least = UINT32_MAX;
#pragma omp simd reduction(min : least)
  for (int i = 0; i < pairs; ++i) {
    least = first[i] < least ? first[i] : least;
    precise_pair(first[i], first[pairs + i], first[2 * pairs + i], first[3 * pairs + i], 0.5,
                 values[i], values[pairs + i]);
  }
  for (int i = 0; needs_more_bits(least) && i < pairs; ++i) {
    if (!needs_more_bits(first[i])) continue;
    const double further =
        further_bits(stream, (first_group + i % groups) * block_words + i / groups);
    precise_pair(first[i], first[pairs + i], first[2 * pairs + i], first[3 * pairs + i], further,
                 values[i], values[pairs + i]);
  }
}

/// Deals a batch's values into four piles, and lays those end to end.
HWY_INLINE void deal(const float* HWY_RESTRICT from, float* HWY_RESTRICT to) {
  constexpr std::int64_t pile = gaussian_batch_values / 4;
#pragma omp simd
  for (std::int64_t i = 0; i < pile; ++i) {
    to[i] = from[4 * i];
    to[pile + i] = from[4 * i + 1];
    to[2 * pile + i] = from[4 * i + 2];
    to[3 * pile + i] = from[4 * i + 3];
  }
}

void Gaussians(const KeyedStream& stream, std::int64_t first_group, float* HWY_RESTRICT values) {
  HWY_ALIGN Words words;
  fill_blocks(stream, first_group, gaussian_group_words / block_words, words);
  constexpr int pairs = block_words * groups;
#pragma omp simd
  for (int i = 0; i < pairs; ++i) {
    const auto [cosine, sine] = normal_pair(words[i], words[pairs + i], words[2 * pairs + i]);
    values[i] = cosine;
    values[pairs + i] = sine;
  }
  // The groups take turns so far. Dealing twice puts each one's values together.
  static_assert(groups == 4 * 4);
  HWY_ALIGN std::array<float, gaussian_batch_values> piles;
  deal(values, piles.data());
  deal(piles.data(), values);
}

template <UpdateRule::Method By, typename Normal>
float update_by(const UpdateRule& shared, std::int64_t first, std::int64_t count,
                const Normal* normals, float* sum) {
  const UpdateRule rule = shared;
  float squares = 0;
#pragma omp simd reduction(+ : squares)
  for (std::int64_t i = 0; i < count; ++i) {
    squares += sum[i] * sum[i];
    rule.update(By, first + i, rule.noisy(sum[i], normals[i]));
    sum[i] = 0;
  }
  if (rule.average == nullptr) return squares;
#pragma omp simd
  for (std::int64_t i = first; i < first + count; ++i) rule.update_average(i);
  return squares;
}

template <typename Normal>
double update_all(const UpdateRule& rule, std::int64_t first, std::int64_t count,
                  const Normal* normals, float* sums, std::int64_t shards, std::int64_t stride) {
  float* sum = sums + first;
  for (std::int64_t shard = 1; shard < shards; ++shard) {
    float* other = sum + shard * stride;
#pragma omp simd
    for (std::int64_t i = 0; i < count; ++i) {
      sum[i] += other[i];
      other[i] = 0;
    }
  }
  using enum UpdateRule::Method;
  return (rule.method == sgd            ? update_by<sgd, Normal>
          : rule.method == sgd_momentum ? update_by<sgd_momentum, Normal>
          : rule.method == adam         ? update_by<adam, Normal>
          : rule.method == rmsprop
              ? update_by<rmsprop, Normal>
              : update_by<rmsprop_momentum, Normal>)(rule, first, count, normals, sum);
}

double Update(const UpdateRule& rule, std::int64_t first, std::int64_t count, const float* normals,
              float* sums, std::int64_t shards, std::int64_t stride) {
  return update_all(rule, first, count, normals, sums, shards, stride);
}

double HardenedUpdate(const UpdateRule& rule, std::int64_t first, std::int64_t count,
                      const double* normals, float* sums, std::int64_t shards,
                      std::int64_t stride) {
  return update_all(rule, first, count, normals, sums, shards, stride);
}

}  // namespace
}  // namespace noisefloor::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace noisefloor::simd {

HWY_EXPORT(Gaussians);
HWY_EXPORT(PreciseGaussians);
HWY_EXPORT(Update);
HWY_EXPORT(HardenedUpdate);

void gaussians(const KeyedStream& stream, std::int64_t batch,
               std::span<double, gaussian_batch_values> values) {
  HWY_DYNAMIC_DISPATCH(PreciseGaussians)(stream, batch * gaussian_batch_groups, values.data());
}

double update(const UpdateRule& rule, std::int64_t first, std::span<const double> normals,
              float* sums, std::int64_t shards, std::int64_t stride) {
  return HWY_DYNAMIC_DISPATCH(HardenedUpdate)(rule, first, std::ssize(normals), normals.data(),
                                              sums, shards, stride);
}

void gaussians(const KeyedStream& stream, std::int64_t batch,
               std::span<float, gaussian_batch_values> values) {
  HWY_DYNAMIC_DISPATCH(Gaussians)(stream, batch * gaussian_batch_groups, values.data());
}

double update(const UpdateRule& rule, std::int64_t first, std::span<const float> normals,
              float* sums, std::int64_t shards, std::int64_t stride) {
  return HWY_DYNAMIC_DISPATCH(Update)(rule, first, std::ssize(normals), normals.data(), sums,
                                      shards, stride);
}

}  // namespace noisefloor::simd
#endif
