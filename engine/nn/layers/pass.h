#pragma once

#include <unordered_map>

#include "engine/compute/random/stream.h"
#include "engine/nn/layers/example_gradients.h"
#include "engine/nn/layers/parameter.h"

namespace noisefloor {

class Layer;

/// Which records a training pass is over. Row r is copy r % copies of record r / copies.
struct Draw {
  const Key* key = nullptr;
  std::int64_t step = 0;
  Tensor records;  ///< Their numbers, on the model's device.
  std::int64_t copies = 1;
  /// A copy of `step` on the device, or undefined. A CUDA graph reads this one, since it cannot
  /// read the host's value when it is replayed.
  Tensor step_on_device;
  Tensor records_on_host;  ///< The same numbers as `records`; undefined in a padded chunk.

  /// The same draw for other records. It does not wait for a GPU.
  Draw of(const Tensor& others, at::Device device) const;

  std::int64_t size() const { return records.size(0); }

  /// [rows, count] uniform values on the device. A row depends only on its own record and copy.
  Tensor uniform(Purpose purpose, std::int64_t part, std::int64_t count) const;
};

inline constexpr std::int64_t max_copies = 256;

/// The state of one chunk's forward and backward pass. Everything that changes is kept here, so
/// that layers stay constant and threads can share them.
class Pass {
 public:
  /// For evaluation: nothing is kept and nothing is random.
  Pass() = default;
  explicit Pass(Draw draw) : draw_(std::move(draw)) {}

  bool training() const { return draw_.key != nullptr; }
  const Draw& draw() const { return draw_; }

  /// Keeps tensors from a layer's forward pass for its backward pass, which takes them once.
  void save(const Layer& layer, std::vector<Tensor> tensors);
  std::vector<Tensor> take(const Layer& layer);

  /// A layer reports each parameter's gradient for every row in one of these ways (see
  /// example_gradients.h). A parameter that is null or frozen is passed over. Axes between the
  /// first and the last are positions, which are summed over; so a bias records the output's
  /// gradient. The tensors must not be changed afterwards.
  void record(const Parameter* parameter, const Tensor& gradients);
  void record_transposed(const Parameter* weight, const Tensor& gradients);
  /// An `input` that is narrower than the weight meets its columns from `first_input` on.
  void record_outer(const Parameter* weight, const Tensor& input, const Tensor& grad_output,
                    std::int64_t first_input = 0);
  void record_lookup(const Parameter* table, const Tensor& ids, const Tensor& grad_output);

  /// One entry for each parameter, with all its uses and all copies of a record added up.
  struct Entry {
    const Parameter* parameter;
    std::unique_ptr<ExampleGradients> gradients;
  };
  std::vector<Entry>& entries() { return entries_; }

  /// [rows, positions]: which positions of a sequence are not padding. Undefined if all are real.
  Tensor mask;

 private:
  Tensor by_record(const Tensor& rows) const;
  void add(const Parameter* parameter, std::unique_ptr<ExampleGradients> gradients);

  Draw draw_;
  std::unordered_map<const Layer*, std::vector<Tensor>> saved_;
  std::vector<Entry> entries_;
};

inline bool trains(const Parameter* parameter) {
  return parameter != nullptr && parameter->trainable;
}

}  // namespace noisefloor
