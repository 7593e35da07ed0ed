#pragma once

#include <variant>

#include "engine/compute/gpu/window_kernels.h"
#include "engine/compute/random_arithmetic.h"
#include "engine/compute/update_rule.h"

// The engine's own GPU kernels. Each is a plain value that says what one thread does, so a loop on
// the CPU runs the very same code. Their pointers are into the device's memory.
namespace noisefloor::gpu {

inline constexpr int threads_per_block = 128;

NOISEFLOOR_PORTABLE std::int64_t divided_up(std::int64_t a, std::int64_t b) {
  return (a + b - 1) / b;
}

/// Writes the inputs that change from chunk to chunk to the memory that a recorded graph reads.
struct LoadChunk {
  const std::int64_t* batch;
  std::int64_t count;  ///< The records in `batch`. The last is repeated as padding up to `size`.
  std::int64_t size;
  std::int64_t step;
  float bound;
  std::int64_t* records;
  bool* is_real;
  std::int64_t* step_place;
  float* bound_place;

  std::int64_t threads() const { return size; }

  NOISEFLOOR_PORTABLE void operator()(std::int64_t thread) const {
    records[thread] = batch[thread < count ? thread : count - 1];
    is_real[thread] = thread < count;
    if (thread > 0) return;
    *step_place = step;
    *bound_place = bound;
  }
};

/// Fills values [rows, count] with uniform numbers, from the stream of each row's record and copy.
struct Uniform {
  KeyedStream stream;
  const std::int64_t* step;  ///< If it is not null, it replaces stream.step.
  const std::int64_t* records;
  std::int64_t copies;
  std::int64_t rows;
  std::int64_t count;
  float* values;

  std::int64_t threads() const { return rows * divided_up(count, block_words); }

  NOISEFLOOR_PORTABLE void operator()(std::int64_t thread) const {
    const std::int64_t blocks = divided_up(count, block_words);
    const std::int64_t row = thread / blocks;
    KeyedStream own = stream.later_part(static_cast<std::uint32_t>(row % copies));
    if (step != nullptr) own.step = static_cast<std::uint32_t>(*step);
    own.record = static_cast<std::uint32_t>(records[row / copies]);
    const Block words = chacha20(own, thread % blocks);
    const std::int64_t first = thread % blocks * block_words;
    for (int i = 0; i < block_words; ++i) {
      if (first + i < count) values[row * count + first + i] = uniform_from(words[i]);
    }
  }
};

/// Noise, scaling and the update in one pass, which leaves the sum zero. The threads of a block
/// each draw a group of values, and then share them out so that neighbours touch neighbouring
/// memory.
struct NoisyUpdate {
  /// One spare float to a group keeps the threads on separate banks of shared memory.
  static constexpr int group_stride = gaussian_group_values + 1;
  static constexpr int shared_floats = threads_per_block * group_stride;

  KeyedStream stream;
  UpdateRule rule;
  std::int64_t size;
  float* sum;

  std::int64_t blocks() const {
    return divided_up(size, threads_per_block * gaussian_group_values);
  }

  NOISEFLOOR_PORTABLE void draw(std::int64_t block, int thread, float* shared) const {
    const std::int64_t group = block * threads_per_block + thread;
    float* normals = shared + thread * group_stride;
    for (int i = 0; i < gaussian_group_values; ++i) normals[i] = 0;
    if (rule.deviation == 0 || group * gaussian_group_values >= size) return;
    const Block high = chacha20(stream, 3 * group);
    const Block low = chacha20(stream, 3 * group + 1);
    const Block angle = chacha20(stream, 3 * group + 2);
    for (int i = 0; i < block_words; ++i) {
      const NormalPair pair = normal_pair(high[i], low[i], angle[i]);
      normals[i] = pair.cosine;
      normals[block_words + i] = pair.sine;
    }
  }

  NOISEFLOOR_PORTABLE void apply(std::int64_t block, int thread, const float* shared) const {
    constexpr int values = threads_per_block * gaussian_group_values;
    for (int place = thread; place < values && block * values + place < size;
         place += threads_per_block) {
      const std::int64_t i = block * values + place;
      rule.update(rule.method, i,
                  rule.noisy(sum[i], shared[place + place / gaussian_group_values]));
      if (rule.average != nullptr) rule.update_average(i);
      sum[i] = 0;
    }
  }
};

/// NoisyUpdate with hardened noise, whose layout already gives neighbours neighbouring memory.
struct HardenedUpdate {
  KeyedStream stream;
  UpdateRule rule;
  std::int64_t size;
  float* sum;

  std::int64_t threads() const {
    return divided_up(size, hardened_batch_values) * hardened_batch_groups;
  }

  NOISEFLOOR_PORTABLE void operator()(std::int64_t group) const {
    std::array<Block, hardened_group_blocks> blocks;
    for (int i = 0; i < hardened_group_blocks; ++i)
      blocks[i] = chacha20(stream, hardened_group_blocks * group + i);
    const std::int64_t first =
        group / hardened_batch_groups * hardened_batch_values + group % hardened_batch_groups;
    for (int i = 0; i < block_words; ++i) {
      const double further =
          needs_more_bits(blocks[0][i]) ? further_bits(stream, group * block_words + i) : 0.5;
      double cosine = 0;
      double sine = 0;
      precise_pair(blocks[0][i], blocks[1][i], blocks[2][i], blocks[3][i], further, cosine, sine);
      apply(first + i * hardened_batch_groups, cosine);
      apply(first + (block_words + i) * hardened_batch_groups, sine);
    }
  }

  NOISEFLOOR_PORTABLE void apply(std::int64_t i, double normal) const {
    if (i >= size) return;
    rule.update(rule.method, i, rule.noisy(sum[i], normal));
    if (rule.average != nullptr) rule.update_average(i);
    sum[i] = 0;
  }
};

/// Zeroes the values that are not finite in those rows that are not kept. The other rows are not
/// even read, so it costs next to nothing in a usual step.
struct ClearDroppedRows {
  static constexpr std::int64_t threads_per_row = 32;

  const bool* kept;
  std::int64_t rows;
  std::int64_t length;
  float* values;

  std::int64_t threads() const { return rows * threads_per_row; }

  NOISEFLOOR_PORTABLE void operator()(std::int64_t thread) const {
    if (kept[thread / threads_per_row]) return;
    float* row = values + thread / threads_per_row * length;
    for (std::int64_t i = thread % threads_per_row; i < length; i += threads_per_row) {
      if (!std::isfinite(row[i])) row[i] = 0;
    }
  }
};

using Kernel = std::variant<LoadChunk, Uniform, NoisyUpdate, HardenedUpdate, ClearDroppedRows,
                            GatherWindows, ScatterWindows, MaxOfWindows, MaxOfWindowsBackward>;

/// Runs each thread in turn, on the CPU.
void run_on_host(const Kernel& kernel);

/// Queues it on a cudaStream_t. Only a build with CUDA has this.
void run_on_cuda(const Kernel& kernel, void* stream);

}  // namespace noisefloor::gpu
