#pragma once

#include "engine/base/shape.h"
#include "engine/compute/tensor.h"

namespace noisefloor {

/// How a parameter is initialised if no weights file supplies it.
struct Start {
  enum class Distribution { constant, uniform, normal };

  Distribution distribution = Distribution::constant;
  double scale = 0;            ///< The constant, the half-width, or the standard deviation.
  std::int64_t zero_row = -1;  ///< A row that starts at zero, such as that of padding_idx.

  static Start constant(double value) { return {Distribution::constant, value}; }
  /// PyTorch's default for a layer with this many inputs to an output.
  static Start for_fan_in(std::int64_t inputs) {
    return {Distribution::uniform, 1 / std::sqrt(static_cast<double>(inputs))};
  }
};

struct Parameter {
  std::vector<std::string> names;  ///< As in model.safetensors; several if the weight is tied.
  Shape shape;                     ///< PyTorch's.
  Start start;
  bool channels_last = false;  ///< Whether axis 1 of `shape` is stored last.
  bool trainable = true;
  int group = 0;            ///< The layer that owns it, counted among those that train.
  std::int64_t offset = 0;  ///< Its place in the model's flat vector of trainable values.
  Tensor value;             ///< In the stored layout.

  std::int64_t size() const { return element_count(shape); }

  /// This parameter's part of a flat vector such as the gradient, in PyTorch's layout.
  Tensor part_of(const Tensor& flat) const {
    return to_pytorch(flat.narrow(0, offset, size()).view(value.sizes()));
  }
  Tensor to_pytorch(const Tensor& stored) const {
    return channels_last ? stored.movedim(-1, 1) : stored;
  }
};

}  // namespace noisefloor
