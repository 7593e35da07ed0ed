#pragma once

#include <array>
#include <limits>

#include "engine/compute/kernels/windows.h"
#include "engine/nn/layers/layer_builder.h"

namespace noisefloor {

/// The geometry of a convolution or a pooling over `axes` axes, from the arguments that they share.
inline WindowGeometry read_geometry(LayerBuilder& builder, std::size_t axes, bool has_dilation) {
  constexpr std::array meanings{"channels × length", "channels × height × width",
                                "channels × depth × height × width"};
  const Shape& shape = builder.expect_axes(axes + 1, axes + 1, meanings.at(axes - 1));
  WindowGeometry geometry;
  geometry.input.assign(shape.begin() + 1, shape.end());
  geometry.kernel = builder.sizes("kernel_size", axes);
  geometry.stride = builder["stride"].is_null() ? geometry.kernel : builder.sizes("stride", axes);
  geometry.dilation = has_dilation ? builder.sizes("dilation", axes) : Shape(axes, 1);
  geometry.pad_before =
      builder["padding"].is_string() ? Shape(axes, 0) : builder.sizes("padding", axes);
  geometry.pad_after = geometry.pad_before;
  if (builder["padding"] == "same") {
    if (geometry.stride != Shape(axes, 1)) refuse("\"same\" padding needs a stride of 1");
    for (std::size_t axis = 0; axis < axes; ++axis) {
      const std::int64_t total = geometry.dilation[axis] * (geometry.kernel[axis] - 1);
      geometry.pad_before[axis] = total / 2;
      geometry.pad_after[axis] = total - total / 2;
    }
  }
  return geometry;
}

/// Sets the layer's output to `channels` over the geometry's output. Returns the values that all
/// its windows read in one example.
inline std::int64_t set_window_output(LayerBuilder& builder, const WindowGeometry& geometry,
                                      std::int64_t channels) {
  Shape shape = geometry.output();
  const std::int64_t read = element_count(
      Shape{element_count(shape), element_count(geometry.kernel), builder.input().shape[0]});
  if (std::max(read, element_count(builder.input().shape)) >
      std::numeric_limits<std::int32_t>::max()) {
    refuse("its windows read over 2^31 values of one example");
  }
  shape.insert(shape.begin(), channels);
  builder.output().shape = shape;
  builder.output().masked_length = 0;
  return read;
}

}  // namespace noisefloor
