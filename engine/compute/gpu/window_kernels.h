#pragma once

#include <cmath>
#include <cstdint>

#include "engine/compute/portable.h"

// The kernels of convolution and pooling; see kernels.h for what a kernel is. Tensors are
// channels-last, and each thread writes one value, so no addition is atomic.
namespace noisefloor::gpu {

/// The tables of compute/kernels/windows.h.
struct WindowTables {
  std::int64_t inputs;
  std::int64_t outputs;
  std::int64_t window;
  std::int64_t channels;
  const std::int32_t* taps;  ///< [outputs, window]: input positions, or negative for padding.
  /// [inputs, most_readers]: the places in `taps` that hold each position, and then −1s.
  const std::int32_t* readers;
  std::int64_t most_readers;

  struct Place {
    std::int64_t example;
    std::int64_t position;
    std::int64_t channel;
  };

  /// Where value `i` of an [examples, positions, channels] tensor is.
  NOISEFLOOR_PORTABLE Place place(std::int64_t i, std::int64_t positions) const {
    const std::int64_t row = i / channels;
    return {row / positions, row % positions, i % channels};
  }

  /// The index of `position`, in the example and the channel of `like`.
  NOISEFLOOR_PORTABLE std::int64_t index(const Place& like, std::int64_t position,
                                         std::int64_t positions) const {
    return (like.example * positions + position) * channels + like.channel;
  }
};

/// Copies each window of x into a row of `columns`, with zeros for padding.
struct GatherWindows {
  WindowTables tables;
  std::int64_t examples;
  const float* x;
  float* columns;

  std::int64_t threads() const {
    return examples * tables.outputs * tables.window * tables.channels;
  }

  NOISEFLOOR_PORTABLE void operator()(std::int64_t thread) const {
    const auto place = tables.place(thread, tables.outputs * tables.window);
    const std::int32_t tap = tables.taps[place.position];
    columns[thread] = tap < 0 ? 0 : x[tables.index(place, tap, tables.inputs)];
  }
};

/// The transpose of GatherWindows.
struct ScatterWindows {
  WindowTables tables;
  std::int64_t examples;
  const float* columns;
  float* x;

  std::int64_t threads() const { return examples * tables.inputs * tables.channels; }

  NOISEFLOOR_PORTABLE void operator()(std::int64_t thread) const {
    const auto place = tables.place(thread, tables.inputs);
    const std::int32_t* readers = tables.readers + place.position * tables.most_readers;
    float sum = 0;
    for (std::int64_t i = 0; i < tables.most_readers && readers[i] >= 0; ++i)
      sum += columns[tables.index(place, readers[i], tables.outputs * tables.window)];
    x[thread] = sum;
  }
};

/// The greatest value in each window, or NaN if there is one.
struct MaxOfWindows {
  WindowTables tables;
  std::int64_t examples;
  const float* x;
  float* y;

  std::int64_t threads() const { return examples * tables.outputs * tables.channels; }

  NOISEFLOOR_PORTABLE void operator()(std::int64_t thread) const {
    const auto place = tables.place(thread, tables.outputs);
    const std::int32_t* taps = tables.taps + place.position * tables.window;
    float greatest = -INFINITY;
    for (std::int64_t i = 0; i < tables.window; ++i) {
      if (taps[i] < 0) continue;
      const float value = x[tables.index(place, taps[i], tables.inputs)];
      if (value > greatest || std::isnan(value)) greatest = value;
    }
    y[thread] = greatest;
  }
};

/// Gives each window's gradient to the first of its taps that holds the greatest value.
struct MaxOfWindowsBackward {
  WindowTables tables;
  std::int64_t examples;
  const float* x;
  const float* y;
  const float* grad_y;
  float* grad_x;

  std::int64_t threads() const { return examples * tables.inputs * tables.channels; }

  NOISEFLOOR_PORTABLE void operator()(std::int64_t thread) const {
    const auto place = tables.place(thread, tables.inputs);
    const std::int32_t* readers = tables.readers + place.position * tables.most_readers;
    float sum = 0;
    for (std::int64_t i = 0; i < tables.most_readers && readers[i] >= 0; ++i) {
      const std::int64_t output = readers[i] / tables.window;
      const std::int64_t there = tables.index(place, output, tables.outputs);
      bool wins = x[thread] == y[there];
      for (std::int64_t k = output * tables.window; wins && k < readers[i]; ++k) {
        const std::int32_t tap = tables.taps[k];
        wins = tap < 0 || x[tables.index(place, tap, tables.inputs)] != y[there];
      }
      if (wins) sum += grad_y[there];
    }
    grad_x[thread] = sum;
  }
};

}  // namespace noisefloor::gpu
