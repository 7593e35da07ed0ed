#pragma once

#include "engine/nn/layers/layer.h"

namespace noisefloor {

/// LoRA (Hu et al. 2021): beside a frozen weight W, a layer adds (α/r)·B·A, where A has r rows and
/// B starts at zero. Only a pretrained model's layers have any.
class Adapters {
 public:
  Adapters() = default;
  /// Declares each of the builder's "adapters" that names one of `parts`. The parts split the rows
  /// of `weight` equally, in order. An adapter's weights are PART.lora_A and PART.lora_B.
  Adapters(LayerBuilder& builder, const Parameter& weight, const std::vector<std::string>& parts,
           std::int64_t positions);

  bool empty() const { return all_.empty(); }

  /// Adds to `output`. All tensors here are contiguous, with features last.
  void forward(const Tensor& input, const Tensor& output) const;
  /// Records the adapters' gradients, and adds to `grad_input` if that is defined.
  void backward(const Tensor& input, const Tensor& grad_output, const Tensor& grad_input,
                Pass& pass) const;

 private:
  struct Adapter {
    const Parameter* a;
    const Parameter* b;
    double scale;
    std::int64_t first_output;

    Tensor project_down(const Tensor& input) const;
    Tensor part_of(const Tensor& output) const;
  };

  std::vector<Adapter> all_;
};

}  // namespace noisefloor
