#pragma once

#include <cstdint>
#include <span>

#include "engine/compute/random_arithmetic.h"
#include "engine/compute/update_rule.h"

// The arithmetic that the CPU shares with a GPU's kernels, as vector loops.
namespace noisefloor::simd {

inline constexpr std::int64_t gaussian_batch_groups = hardened_batch_groups;
inline constexpr std::int64_t gaussian_batch_values = gaussian_batch_groups * gaussian_group_values;

/// The stream's normal values from number batch · gaussian_batch_values on.
void gaussians(const KeyedStream& stream, std::int64_t batch,
               std::span<float, gaussian_batch_values> values);
void gaussians(const KeyedStream& stream, std::int64_t batch,
               std::span<double, gaussian_batch_values> values);

/// Updates one parameter for each of `normals`, from number `first` on. The clipped sum is the
/// total of `shards` rows of `sums`, `stride` apart, which are then zeroed. Returns the squared
/// norm of that sum.
double update(const UpdateRule& rule, std::int64_t first, std::span<const float> normals,
              float* sums, std::int64_t shards, std::int64_t stride);
/// The same with hardened noise.
double update(const UpdateRule& rule, std::int64_t first, std::span<const double> normals,
              float* sums, std::int64_t shards, std::int64_t stride);

}  // namespace noisefloor::simd
