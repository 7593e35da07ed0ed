#include "engine/training/clipped_sum.h"

#include <ATen/core/LegacyTypeDispatch.h>

#include "engine/compute/gpu/driver.h"
#include "engine/compute/kernels/dispatch.h"
#include "engine/data/records/length_groups.h"
#include "engine/nn/layers/person_gradients.h"
#include "engine/training/augmentation.h"

namespace noisefloor {

/// The persons of a batch that go through the model together.
struct PersonGroup {
  std::vector<std::int64_t> places;     ///< Each person's index in the batch.
  std::vector<std::int64_t> rows;       ///< Their rows, person by person.
  std::vector<std::int64_t> starts{0};  ///< Where each person begins in `rows`; then its size.
  std::int64_t length = 0;              ///< The length of the longest text, for Records::rows.
};

namespace {

/// Cuts a batch into groups with about equally many rows, the longest texts first. No person is
/// split, so one with more than `chunk_size` rows is alone.
std::vector<PersonGroup> person_groups(const Records& records, const Tensor& persons,
                                       std::int64_t chunk_size, std::int64_t shards) {
  struct Person {
    std::int64_t place;
    std::int64_t first;
    std::int64_t rows;
    std::int64_t length = 0;
  };
  const Tensor numbers = persons.contiguous();
  const auto starts = elements<const std::int64_t>(records.starts);
  std::vector<Person> batch;
  batch.reserve(numbers.size(0));
  std::int64_t total = 0;
  for (const std::int64_t number : elements<const std::int64_t>(numbers)) {
    Person person{std::ssize(batch), starts[number], starts[number + 1] - starts[number]};
    if (records.lengths.defined())
      person.length = std::ranges::max(
          elements<const std::int64_t>(records.lengths).subspan(person.first, person.rows));
    total += person.rows;
    batch.push_back(person);
  }
  // Padding to the longest text costs more than unequal numbers of rows do.
  std::ranges::stable_sort(batch, std::greater(),
                           [](const Person& one) { return std::pair(one.length, one.rows); });

  // As in Shards::for_chunks, each shard gets equally many chunks of about one size.
  const std::int64_t chunks = shards * ((total + shards * chunk_size - 1) / (shards * chunk_size));
  std::vector<PersonGroup> groups;
  std::int64_t done = 0;
  for (std::int64_t open_chunk = -1; const Person& person : batch) {
    const bool is_large = person.rows > chunk_size;
    const std::int64_t chunk = (done + person.rows / 2) * chunks / total;
    if (is_large || chunk != open_chunk) groups.emplace_back();
    open_chunk = is_large ? -1 : chunk;
    PersonGroup& group = groups.back();
    group.places.push_back(person.place);
    for (std::int64_t i = 0; i < person.rows; ++i) group.rows.push_back(person.first + i);
    group.starts.push_back(std::ssize(group.rows));
    group.length = std::max(group.length, person.length);
    done += person.rows;
  }
  return groups;
}

/// Only a user's own layer or loss can need autograd, whose bookkeeping slows every operator.
struct WithoutAutograd {
  explicit WithoutAutograd(bool is_on) {
    if (is_on) guard.emplace();
  }

  std::optional<at::AutoDispatchBelowADInplaceOrView> guard;
};

}  // namespace

ClippedSum::ClippedSum(const Model& model, const Records& records, const Loss& loss,
                       const Shards& shards, const Experiment& experiment,
                       const ComputeConfig& compute)
    : model_(model),
      records_(records),
      loss_(loss),
      shards_(shards),
      training_(experiment.training),
      clipping_(experiment.privacy, model.group_count(), model.values().device()),
      chunk_size_(compute.chunk_size),
      pads_chunks_(compute.pads_chunks),
      is_built_in_(model.is_built_in() && is_built_in_loss(experiment.model.loss)),
      may_replay_(is_built_in_loss(experiment.model.loss) && !model.has_users_code()),
      sums_(at::zeros({compute.shards, model.values().size(0)}, model.values().options())) {}

BatchValues ClippedSum::compute(const Draw& given, double max_grad_norm, bool with_unclipped,
                                const std::function<bool()>& idle_work) {
  const Draw draw = given.of(given.records.cpu(), sums_.device());
  const std::int64_t n = draw.size();
  // A recorded graph can gather only records that are on its device.
  const bool pads = pads_chunks_ && records_.x.device() == sums_.device();
  BatchValues values{at::empty({1 + model_.group_count(), n}, sums_.options())};
  const auto add = [&](int shard, std::int64_t begin, std::int64_t end) {
    Draw part = draw;
    part.records = draw.records.slice(0, begin, end);
    part.records_on_host = draw.records_on_host.slice(0, begin, end);
    const auto work = [&](const Chunk& chunk) { return add_chunk(shard, chunk); };
    const Tensor result =
        pads ? padded_[shard].run(part, max_grad_norm, work, may_replay_ && !with_unclipped)
             : work({part, at::full({}, max_grad_norm, sums_.options())});
    values.all.slice(1, begin, end).copy_(result.narrow(1, 0, end - begin));
  };
  const std::int64_t first_size = chunk_size_;
  within_memory(chunk_size_, [&] {
    if (chunk_size_ != first_size) sums_.zero_();
    unclipped_ = with_unclipped ? at::zeros_like(sums_) : Tensor();
    if (records_.starts.defined()) return add_by_person(draw, max_grad_norm, values, idle_work);
    if (records_.lengths.defined()) return add_by_length(draw, max_grad_norm, values, idle_work);
    if (!padded_.empty() && padded_[0].size() != chunk_size_) padded_.clear();
    while (pads && std::ssize(padded_) < sums_.size(0))
      padded_.emplace_back(chunk_size_, sums_.device());
    shards_.for_chunks(n, chunk_size_, add, idle_work);
  });
  return values;
}

void ClippedSum::add_by_length(const Draw& draw, double max_grad_norm, const BatchValues& values,
                               const std::function<bool()>& idle_work) const {
  const std::vector<LengthGroup> groups =
      length_groups(records_, draw.records_on_host, chunk_size_);
  const Tensor bound = at::full({}, max_grad_norm, sums_.options());
  const auto add = [&](int shard, std::int64_t number, std::int64_t /*end*/) {
    const auto& [places, length] = groups[number];
    const Draw part = draw.of(draw.records_on_host.index_select(0, places), sums_.device());
    values.all.index_copy_(1, gpu::upload(places, sums_.device()),
                           add_chunk(shard, {.draw = part, .bound = bound, .length = length}));
  };
  shards_.for_chunks(std::ssize(groups), 1, add, idle_work);
}

void ClippedSum::add_by_person(const Draw& draw, double max_grad_norm, const BatchValues& values,
                               const std::function<bool()>& idle_work) const {
  const std::vector<PersonGroup> groups =
      person_groups(records_, draw.records_on_host, chunk_size_, shards_.count());
  const Tensor bound = at::full({}, max_grad_norm, sums_.options());
  const auto add = [&](int shard, std::int64_t number, std::int64_t /*end*/) {
    const PersonGroup& group = groups[number];
    const WithoutAutograd scope(is_built_in_);
    const bool is_large = group.places.size() == 1 && std::ssize(group.rows) > chunk_size_;
    values.all.index_copy_(1, gpu::upload(at::tensor(group.places, at::kLong), sums_.device()),
                           is_large ? add_large_person(shard, draw, group, bound)
                                    : add_persons(shard, draw, group, bound));
  };
  shards_.for_chunks(std::ssize(groups), 1, add, idle_work);
}

Tensor ClippedSum::add_persons(int shard, const Draw& draw, const PersonGroup& group,
                               const Tensor& bound) const {
  std::vector<float> weights;
  for (std::size_t i = 1; i < group.starts.size(); ++i)
    weights.resize(group.starts[i], 1 / static_cast<float>(group.starts[i] - group.starts[i - 1]));
  Pass pass(draw.of(at::tensor(group.rows, at::kLong), sums_.device()));
  const Tensor losses = forward_backward(
      pass, group.length, gpu::upload(at::tensor(weights, at::kFloat), sums_.device()));
  for (auto& [parameter, gradients] : pass.entries())
    gradients = gradients->by_person(group.starts);
  return clip_and_add(shard, pass.entries(),
                      sums_by_person(losses.unsqueeze(1), group.starts).squeeze(1), bound);
}

Tensor ClippedSum::add_large_person(int shard, const Draw& draw, const PersonGroup& group,
                                    const Tensor& bound) const {
  const Tensor rows = at::tensor(group.rows, at::kLong);
  const Tensor mean = at::zeros({sums_.size(1)}, sums_.options());
  const Tensor loss = at::zeros({1}, sums_.options());
  std::vector<Pass::Entry> entries;
  for (const Tensor& piece : rows.split(chunk_size_)) {
    Pass pass(draw.of(piece, sums_.device()));
    const Tensor weights =
        at::full({piece.size(0)}, 1.0 / static_cast<double>(rows.size(0)), mean.options());
    loss.add_(forward_backward(pass, group.length).dot(weights));
    for (const auto& [parameter, gradients] : pass.entries())
      gradients->add_weighted(weights, mean.narrow(0, parameter->offset, parameter->size()));
    entries = std::move(pass.entries());
  }
  for (auto& [parameter, gradients] : entries)
    gradients =
        explicit_gradients(mean.narrow(0, parameter->offset, parameter->size()).unsqueeze(0));
  return clip_and_add(shard, entries, loss, bound);
}

Tensor ClippedSum::forward_backward(Pass& pass, std::int64_t length, const Tensor& weights) const {
  const Draw& draw = pass.draw();
  const Tensor& numbers =
      records_.x.device() == sums_.device() ? draw.records : draw.records_on_host;
  const Records rows = records_.rows(
      draw.copies == 1 ? numbers : numbers.unsqueeze(1).repeat({1, draw.copies}).view(-1), length);
  // Reduced precision changes each example's gradient. Its norm and its part of the sum are both
  // computed in float32 from the same tensors, so it is still clipped to C.
  const ReducedPrecision precision(training_.precision == "bfloat16"  ? Precision::bfloat16
                                   : training_.precision == "float32" ? Precision::float32
                                                                      : Precision::tf32);
  auto [losses, gradient] = loss_(model_.forward(augmented(rows.x, training_, draw), pass), rows.y);
  if (draw.copies > 1) {
    losses = losses.view({draw.size(), -1}).mean(1);
    gradient = gradient / static_cast<double>(draw.copies);
  }
  if (weights.defined()) {
    losses = losses * weights;
    gradient = (gradient.reshape({draw.size(), -1}) * weights.unsqueeze(1)).view(gradient.sizes());
  }
  model_.backward(gradient, pass);
  return losses;
}

Tensor ClippedSum::add_chunk(int shard, const Chunk& chunk) const {
  const WithoutAutograd scope(is_built_in_);
  Pass pass(chunk.draw);
  const Tensor losses = forward_backward(pass, chunk.length);
  return clip_and_add(shard, pass.entries(), losses, chunk.bound, chunk.is_real);
}

Tensor ClippedSum::clip_and_add(int shard, const std::vector<Pass::Entry>& entries,
                                const Tensor& losses, const Tensor& bound,
                                const Tensor& is_real) const {
  const BatchValues values{at::zeros({1 + model_.group_count(), losses.size(0)}, sums_.options())};
  values.losses().copy_(losses);
  const Tensor squared_norms = values.squared_norms();
  for (const auto& [parameter, gradients] : entries) {
    squared_norms[parameter->group].add_(gradients->squared_norms());
  }

  // Padding and examples with a non-finite gradient contribute zero. A GPU always applies the mask,
  // since checking whether it is needed would make the host wait.
  const Tensor is_finite = squared_norms.sum(0) < INFINITY;
  const Tensor kept = is_real.defined() ? is_finite.logical_and(is_real) : is_finite;
  const bool drops = !uses_simd(squared_norms) || !is_finite.all().item<bool>();
  const Tensor factors = at::where(kept, clipping_.factors(squared_norms, bound), 0).contiguous();
  for (const auto& [parameter, gradients] : entries) {
    if (drops) gradients->make_finite(is_finite);
    const auto part = [&](const Tensor& sums) {
      return sums[shard].narrow(0, parameter->offset, parameter->size());
    };
    gradients->add_weighted(factors[parameter->group], part(sums_));
    if (unclipped_.defined()) gradients->add_weighted(kept.to(at::kFloat), part(unclipped_));
  }
  return values.all;
}

}  // namespace noisefloor
