#include "engine/training/clipped_sum.h"

#include <ATen/core/LegacyTypeDispatch.h>

#include "engine/kernels/dispatch.h"
#include "engine/training/augmentation.h"
#include "engine/training/length_groups.h"

namespace noisefloor {

ClippedSum::ClippedSum(const Model& model, const Records& records, const Loss& loss,
                       const Lanes& lanes, const Experiment& experiment,
                       const Arrangement& arrangement)
    : model_(model),
      records_(records),
      loss_(loss),
      lanes_(lanes),
      training_(experiment.training),
      clipping_(experiment.privacy, model.group_count(), model.values().device()),
      chunk_size_(arrangement.chunk_size),
      pads_chunks_(arrangement.pads_chunks),
      is_built_in_(model.is_built_in() && is_built_in_loss(experiment.model.loss)),
      sums_(at::zeros({arrangement.lanes, model.values().size(0)}, model.values().options())) {}

BatchValues ClippedSum::compute(const Draw& draw, double max_grad_norm, bool with_unclipped,
                                const std::function<bool()>& meanwhile) {
  const std::int64_t n = draw.size();
  BatchValues values{at::empty({1 + model_.group_count(), n}, sums_.options())};
  const auto add = [&](int lane, std::int64_t begin, std::int64_t end) {
    Draw part = draw;
    part.records = draw.records.slice(0, begin, end);
    const auto work = [&](const Chunk& chunk) { return add_chunk(lane, chunk); };
    const Tensor result =
        pads_chunks_ ? padded_[lane].run(part, max_grad_norm, work, is_built_in_ && !with_unclipped)
                     : work({part, at::full({}, max_grad_norm, sums_.options())});
    values.all.slice(1, begin, end).copy_(result.narrow(1, 0, end - begin));
  };
  const std::int64_t first_size = chunk_size_;
  within_memory(chunk_size_, [&] {
    if (chunk_size_ != first_size) sums_.zero_();
    unclipped_ = with_unclipped ? at::zeros_like(sums_) : Tensor();
    if (records_.lengths.defined()) return add_by_length(draw, max_grad_norm, values, meanwhile);
    if (!padded_.empty() && padded_[0].size() != chunk_size_) padded_.clear();
    while (pads_chunks_ && std::ssize(padded_) < sums_.size(0))
      padded_.emplace_back(chunk_size_, sums_.device());
    lanes_.for_chunks(n, chunk_size_, add, meanwhile);
  });
  return values;
}

void ClippedSum::add_by_length(const Draw& draw, double max_grad_norm, const BatchValues& values,
                               const std::function<bool()>& meanwhile) const {
  const std::vector<LengthGroup> groups = length_groups(records_, draw.records, chunk_size_);
  const Tensor bound = at::full({}, max_grad_norm, sums_.options());
  const auto add = [&](int lane, std::int64_t number, std::int64_t /*end*/) {
    const auto& [places, length] = groups[number];
    Draw part = draw;
    part.records = draw.records.index_select(0, places);
    values.all.index_copy_(1, places,
                           add_chunk(lane, {.draw = part, .bound = bound, .length = length}));
  };
  lanes_.for_chunks(std::ssize(groups), 1, add, meanwhile);
}

Tensor ClippedSum::trace(Pass& pass, std::int64_t length) const {
  const Draw& draw = pass.draw();
  const Records rows = records_.rows(
      draw.copies == 1 ? draw.records : draw.records.unsqueeze(1).repeat({1, draw.copies}).view(-1),
      length);
  // Rounding here changes what each example's gradient is. Its norm and its part of the sum are
  // then both taken in float32 from the same tensors, so it is clipped to C all the same.
  const ReducedPrecision precision(training_.precision == "bfloat16");
  auto [losses, gradient] = loss_(model_.forward(augmented(rows.x, training_, draw), pass), rows.y);
  if (draw.copies > 1) {
    losses = losses.view({draw.size(), -1}).mean(1);
    gradient = gradient / static_cast<double>(draw.copies);
  }
  model_.backward(gradient, pass);
  return losses;
}

Tensor ClippedSum::add_chunk(int lane, const Chunk& chunk) const {
  // Only a user's own layer or loss can need autograd, whose bookkeeping slows every operator.
  std::optional<at::AutoDispatchBelowADInplaceOrView> without_autograd;
  if (is_built_in_) without_autograd.emplace();
  Pass pass(chunk.draw);
  const BatchValues values{
      at::zeros({1 + model_.group_count(), chunk.draw.size()}, sums_.options())};
  values.losses().copy_(trace(pass, chunk.length));
  const Tensor squared_norms = values.squared_norms();
  for (const auto& [parameter, gradients] : pass.entries()) {
    squared_norms[parameter->group].add_(gradients->squared_norms());
  }

  // Padding, and an example whose gradient is not finite, contribute zero. A GPU does not stop to
  // ask.
  const Tensor kept = squared_norms.sum(0) < INFINITY;
  if (chunk.is_real.defined()) kept.logical_and_(chunk.is_real);
  const bool drops = !uses_simd(squared_norms) || !kept.all().item<bool>();
  const Tensor factors =
      at::where(kept, clipping_.factors(squared_norms, chunk.bound), 0).contiguous();
  for (const auto& [parameter, gradients] : pass.entries()) {
    if (drops) gradients->keep_only(kept);
    const auto part = [&](const Tensor& sums) {
      return sums[lane].narrow(0, parameter->offset, parameter->size());
    };
    gradients->add_weighted(factors[parameter->group], part(sums_));
    if (unclipped_.defined()) gradients->add_weighted(kept.to(at::kFloat), part(unclipped_));
  }
  return values.all;
}

Tensor ClippedSum::cosine_to_unclipped() const {
  const Tensor clipped = sums_.sum(0).to(at::kDouble);
  const Tensor plain = unclipped_.sum(0).to(at::kDouble);
  return clipped.dot(plain) / (clipped.norm() * plain.norm());
}

}  // namespace noisefloor
