#include "engine/nn/layers/person_gradients.h"

#include "engine/compute/gpu/driver.h"
#include "engine/compute/kernels/dispatch.h"
#include "engine/compute/kernels/norms.h"
#include "engine/compute/kernels/product.h"
#include "engine/compute/kernels/simd.h"
#include "engine/compute/kernels/simd_gemm.h"

namespace noisefloor {
namespace {

std::int64_t count_of(PersonStarts starts) { return std::ssize(starts) - 1; }

/// Splits the persons into consecutive groups with equal `key` of their number of examples.
template <typename Key = std::identity>
std::vector<PersonStarts> group_by_size(PersonStarts starts, const Key& key = {}) {
  std::vector<PersonStarts> all;
  for (std::size_t first = 0, end = 1; end < starts.size(); ++end) {
    if (end + 1 < starts.size() &&
        key(starts[end + 1] - starts[end]) == key(starts[first + 1] - starts[first]))
      continue;
    all.push_back(starts.subspan(first, end - first + 1));
    first = end;
  }
  return all;
}

/// [examples, T, …] → [persons, their examples · T, …], for persons with equally many.
Tensor as_positions(const Tensor& values, PersonStarts equal) {
  return values.slice(0, equal.front(), equal.back())
      .unflatten(0, {count_of(equal), -1})
      .flatten(1, 2);
}

/// Several sets of persons, one after another.
class Joined final : public ExampleGradients {
 public:
  void add(std::unique_ptr<ExampleGradients> gradients, std::int64_t count) {
    parts_.push_back({std::move(gradients), size_, count});
    size_ += count;
  }

  Tensor squared_norms() const override { return joined(&ExampleGradients::squared_norms); }
  Tensor explicit_form() const override { return joined(&ExampleGradients::explicit_form); }

  void add_weighted(const Tensor& factors, const Tensor& sum) const override {
    for (const Part& part : parts_)
      part.gradients->add_weighted(factors.narrow(0, part.first, part.count), sum);
  }

  void make_finite(const Tensor& is_finite) override {
    for (const Part& part : parts_)
      part.gradients->make_finite(is_finite.narrow(0, part.first, part.count));
  }

 private:
  struct Part {
    std::unique_ptr<ExampleGradients> gradients;
    std::int64_t first;
    std::int64_t count;
  };

  Tensor joined(Tensor (ExampleGradients::*of)() const) const {
    std::vector<Tensor> all;
    all.reserve(parts_.size());
    for (const Part& part : parts_) all.push_back((*part.gradients.*of)());
    return all.size() == 1 ? all[0] : at::cat(all);
  }

  std::vector<Part> parts_;
  std::int64_t size_ = 0;
};

/// Each person's norm comes from Gram matrices, and the sum from one product over all the examples.
class PersonGhost final : public ExampleGradients {
 public:
  PersonGhost(const Tensor& input, const Tensor& grad_output, PersonStarts starts)
      : a_(input.slice(0, starts.front(), starts.back())),
        g_(grad_output.slice(0, starts.front(), starts.back())),
        examples_(ghost_gradients(a_, g_)) {
    std::vector<std::int64_t> owners;
    for (const std::int64_t start : starts) {
      starts_.push_back(start - starts.front());
      owners.resize(starts_.back(), count_of(starts_) - 1);
    }
    owners_ = gpu::upload(at::tensor(owners, at::kLong), a_.device());
  }

  Tensor squared_norms() const override {
    if (uses_simd(a_)) {
      std::vector<std::int64_t> positions = starts_;
      for (std::int64_t& start : positions) start *= a_.size(1);
      return squared_ghost_norms(a_.flatten(0, 1), g_.flatten(0, 1), positions);
    }
    std::vector<Tensor> norms;
    for (const PersonStarts equal : group_by_size(starts_))
      norms.push_back(squared_ghost_norms(as_positions(a_, equal), as_positions(g_, equal)));
    return at::cat(norms);
  }

  void add_weighted(const Tensor& factors, const Tensor& sum) const override {
    examples_->add_weighted(factors.index_select(0, owners_), sum);
  }

  Tensor explicit_form() const override {
    return sums_by_person(examples_->explicit_form(), starts_);
  }
  void make_finite(const Tensor& is_finite) override {
    examples_->make_finite(is_finite.index_select(0, owners_));
  }

 private:
  Tensor a_;
  Tensor g_;
  std::unique_ptr<ExampleGradients> examples_;
  std::vector<std::int64_t> starts_;
  Tensor owners_;
};

/// [persons, p · d]: Σₜ gₜ ⊗ aₜ over each person's examples and positions.
Tensor products_by_person(const Tensor& input, const Tensor& grad_output, PersonStarts starts) {
  if (!uses_simd(input)) {
    std::vector<Tensor> parts;
    for (const PersonStarts equal : group_by_size(starts))
      parts.push_back(
          product(as_positions(grad_output, equal).mT(), as_positions(input, equal)).flatten(1));
    return at::cat(parts);
  }
  const Tensor a = input.contiguous();
  const Tensor g = grad_output.contiguous();
  const std::int64_t d = a.size(2);
  const std::int64_t p = g.size(2);
  const std::int64_t positions = a.size(1);
  Tensor products = at::empty({count_of(starts), p * d}, a.options());
  at::parallel_for(0, count_of(starts), (1 << 15) / (p * d) + 1,
                   [&](std::int64_t i, std::int64_t end) {
                     for (; i < end; ++i) {
                       const std::int64_t first = starts[i] * positions;
                       simd::gemm(p, d, starts[i + 1] * positions - first,
                                  simd::MatrixView{g.const_data_ptr<float>() + first * p, 1, p},
                                  {a.const_data_ptr<float>() + first * d, d, 1},
                                  {products.data_ptr<float>() + i * p * d, d});
                     }
                   });
  return products;
}

}  // namespace

Tensor sums_by_person(const Tensor& rows, PersonStarts starts) {
  if (!uses_simd(rows)) {
    std::vector<Tensor> parts;
    for (const PersonStarts equal : group_by_size(starts))
      parts.push_back(as_positions(rows.unsqueeze(1), equal).sum(1));
    return at::cat(parts);
  }
  const Tensor dense = rows.contiguous();
  const std::int64_t length = dense.size(1);
  const std::vector<float> ones(dense.size(0), 1);
  Tensor sums = at::zeros({count_of(starts), length}, dense.options());
  const auto* from = dense.const_data_ptr<float>();
  auto* to = sums.data_ptr<float>();
  at::parallel_for(0, count_of(starts), (1 << 15) / length + 1,
                   [&](std::int64_t i, std::int64_t end) {
                     for (; i < end; ++i) {
                       simd::add_weighted_rows(from + starts[i] * length, starts[i + 1] - starts[i],
                                               length, ones.data(), to + i * length, length);
                     }
                   });
  return sums;
}

std::unique_ptr<ExampleGradients> outer_products_by_person(const Tensor& input,
                                                           const Tensor& grad_output,
                                                           PersonStarts starts) {
  const auto is_ghost = [&](std::int64_t examples) {
    return prefers_ghost_norms(examples * input.size(1), input.size(2), grad_output.size(2));
  };
  auto all = std::make_unique<Joined>();
  for (const PersonStarts some : group_by_size(starts, is_ghost)) {
    all->add(is_ghost(some[1] - some[0])
                 ? std::make_unique<PersonGhost>(input, grad_output, some)
                 : explicit_gradients(products_by_person(input, grad_output, some)),
             count_of(some));
  }
  return all;
}

std::unique_ptr<ExampleGradients> lookups_by_person(const Tensor& ids, const Tensor& grad_output,
                                                    std::int64_t rows, PersonStarts starts) {
  auto all = std::make_unique<Joined>();
  for (const PersonStarts equal : group_by_size(starts)) {
    all->add(lookup_gradients(as_positions(ids, equal), as_positions(grad_output, equal), rows),
             count_of(equal));
  }
  return all;
}

}  // namespace noisefloor
