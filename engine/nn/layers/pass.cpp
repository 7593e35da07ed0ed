#include "engine/nn/layers/pass.h"

#include "engine/compute/gpu/driver.h"
#include "engine/compute/kernels/dispatch.h"
#include "engine/compute/kernels/fused_layers.h"
#include "engine/nn/layers/layer.h"

namespace noisefloor {

Draw Draw::of(const Tensor& others, at::Device device) const {
  return {key, step, gpu::upload(others, device), copies, {}, others.is_cpu() ? others : Tensor()};
}

Tensor Draw::uniform(Purpose purpose, std::int64_t part, std::int64_t count) const {
  const at::Device device = records.device();
  Tensor values = at::empty({size() * copies, count}, records.options().dtype(at::kFloat));
  const auto* numbers = gpu::address<std::int64_t>(records, device);
  const Stream first{key, purpose, static_cast<std::uint32_t>(step),
                     static_cast<std::uint32_t>(part * max_copies)};
  if (!uses_simd(device)) {
    gpu::launch(device, gpu::Uniform{keyed(first, count / block_words, copies),
                                     gpu::address<std::int64_t>(step_on_device, device), numbers,
                                     copies, values.size(0), count, values.data_ptr<float>()});
    return values;
  }
  const auto all = elements<float>(values);
  at::parallel_for(0, values.size(0), 16, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t row = begin; row < end; ++row) {
      Stream stream = first;
      stream.part += row % copies;
      stream.record = numbers[row / copies];
      fill_uniform(stream, all.subspan(row * count, count));
    }
  });
  return values;
}

void Pass::save(const Layer& layer, std::vector<Tensor> tensors) {
  if (training() && layer.runs_backward()) saved_[&layer] = std::move(tensors);
}

std::vector<Tensor> Pass::take(const Layer& layer) { return std::move(saved_.at(&layer)); }

Tensor Pass::by_record(const Tensor& rows) const {
  return rows.reshape({draw_.size(), -1, rows.size(-1)});
}

void Pass::record(const Parameter* parameter, const Tensor& gradients) {
  if (!trains(parameter)) return;
  const Tensor copies = gradients.reshape({draw_.size(), -1, parameter->size()});
  add(parameter, explicit_gradients(copies.size(1) == 1 ? copies : sum_positions(copies)));
}

void Pass::record_transposed(const Parameter* weight, const Tensor& gradients) {
  if (!trains(weight)) return;
  add(weight, transposed_gradients(gradients.size(0) == draw_.size()
                                       ? gradients
                                       : gradients.unflatten(0, {draw_.size(), -1}).sum(1)));
}

void Pass::record_outer(const Parameter* weight, const Tensor& input, const Tensor& grad_output,
                        std::int64_t first_input) {
  if (!trains(weight)) return;
  auto gradients = outer_product_gradients(by_record(input), by_record(grad_output));
  const std::int64_t inputs = weight->size() / grad_output.size(-1);
  if (input.size(-1) < inputs)
    gradients = gradients_of_columns(std::move(gradients), first_input, input.size(-1), inputs);
  add(weight, std::move(gradients));
}

void Pass::record_lookup(const Parameter* table, const Tensor& ids, const Tensor& grad_output) {
  if (!trains(table)) return;
  add(table,
      lookup_gradients(ids.reshape({draw_.size(), -1}), by_record(grad_output), table->shape[0]));
}

void Pass::add(const Parameter* parameter, std::unique_ptr<ExampleGradients> gradients) {
  const auto earlier = std::ranges::find(entries_, parameter, &Entry::parameter);
  if (earlier == entries_.end()) {
    entries_.push_back({parameter, std::move(gradients)});
    return;
  }
  // The norm of a weight that is used twice is the norm of the sum, not the sum of the norms.
  earlier->gradients = added_gradients(*earlier->gradients, *gradients);
}

}  // namespace noisefloor
