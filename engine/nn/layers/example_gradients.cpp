#include "engine/nn/layers/example_gradients.h"

#include "engine/compute/gpu/driver.h"
#include "engine/compute/kernels/norms.h"
#include "engine/compute/kernels/product.h"
#include "engine/nn/layers/person_gradients.h"

namespace noisefloor {
namespace {

Tensor finite_rows(const Tensor& rows, const Tensor& is_finite) {
  Tensor dense = rows.contiguous();
  const at::Device device = dense.device();
  gpu::launch(device,
              gpu::ClearDroppedRows{gpu::address<bool>(is_finite, device), dense.size(0),
                                    dense.numel() / dense.size(0), dense.data_ptr<float>()});
  return dense;
}

class Explicit final : public ExampleGradients {
 public:
  explicit Explicit(Tensor gradients) : gradients_(std::move(gradients)) {}

  Tensor squared_norms() const override { return squared_row_norms(gradients_); }
  void add_weighted(const Tensor& factors, const Tensor& sum) const override {
    add_weighted_rows(sum, gradients_, factors);
  }
  Tensor explicit_form() const override { return gradients_; }
  void make_finite(const Tensor& is_finite) override {
    gradients_ = finite_rows(gradients_, is_finite);
  }

 private:
  Tensor gradients_;
};

class Transposed final : public ExampleGradients {
 public:
  explicit Transposed(Tensor gradients) : gradients_(std::move(gradients)) {}

  Tensor squared_norms() const override { return squared_row_norms(gradients_.flatten(1)); }
  void add_weighted(const Tensor& factors, const Tensor& sum) const override {
    const Tensor total = at::zeros_like(sum);
    add_weighted_rows(total, gradients_.flatten(1), factors);
    sum.view({gradients_.size(2), -1}).add_(total.view({gradients_.size(1), -1}).t());
  }
  Tensor explicit_form() const override { return gradients_.mT().flatten(1); }
  void make_finite(const Tensor& is_finite) override {
    gradients_ = finite_rows(gradients_, is_finite);
  }
  std::unique_ptr<ExampleGradients> by_person(PersonStarts starts) const override {
    return transposed_gradients(
        sums_by_person(gradients_.flatten(1), starts).unflatten(1, gradients_.sizes().slice(1)));
  }

 private:
  Tensor gradients_;
};

class Ghost final : public ExampleGradients {
 public:
  Ghost(Tensor input, Tensor grad_output) : a_(std::move(input)), g_(std::move(grad_output)) {}

  Tensor squared_norms() const override { return squared_ghost_norms(a_, g_); }

  void add_weighted(const Tensor& factors, const Tensor& sum) const override {
    const bool scales_input = a_.size(2) < g_.size(2);
    const Tensor scaled = (scales_input ? a_ : g_) * factors.view({-1, 1, 1});
    add_product(sum.view({g_.size(2), a_.size(2)}), (scales_input ? g_ : scaled).flatten(0, 1).t(),
                (scales_input ? scaled : a_).flatten(0, 1));
  }

  Tensor explicit_form() const override { return product(g_.mT(), a_).flatten(1); }

  void make_finite(const Tensor& is_finite) override {
    a_ = finite_rows(a_, is_finite);
    g_ = finite_rows(g_, is_finite);
  }

  std::unique_ptr<ExampleGradients> by_person(PersonStarts starts) const override {
    return outer_products_by_person(a_, g_, starts);
  }

 private:
  friend class TiedTable;
  Tensor a_;
  Tensor g_;
};

class Lookup final : public ExampleGradients {
 public:
  Lookup(Tensor ids, Tensor grad_output, std::int64_t rows)
      : ids_(std::move(ids)), g_(std::move(grad_output)), rows_(rows) {}

  Tensor squared_norms() const override { return squared_lookup_norms(ids_, g_); }

  void add_weighted(const Tensor& factors, const Tensor& sum) const override {
    sum.view({rows_, -1})
        .index_add_(0, ids_.flatten(), (g_ * factors.view({-1, 1, 1})).flatten(0, 1));
  }

  Tensor explicit_form() const override {
    const std::int64_t n = g_.size(0);
    const Tensor places = ids_ + at::arange(n, ids_.options()).unsqueeze(1) * rows_;
    return at::zeros({n * rows_, g_.size(2)}, g_.options())
        .index_add_(0, places.flatten(), g_.flatten(0, 1))
        .view({n, -1});
  }

  void make_finite(const Tensor& is_finite) override { g_ = finite_rows(g_, is_finite); }

  std::unique_ptr<ExampleGradients> by_person(PersonStarts starts) const override {
    return lookups_by_person(ids_, g_, rows_, starts);
  }

 private:
  friend class TiedTable;
  Tensor ids_;
  Tensor g_;
  std::int64_t rows_;
};

/// A table that tokens are looked up in, and that is also the weight of a linear layer, as in most
/// language models. The squared norm of the sum is the two squared norms and twice their product.
class TiedTable final : public ExampleGradients {
 public:
  TiedTable(Lookup lookup, Ghost ghost) : lookup_(std::move(lookup)), ghost_(std::move(ghost)) {}

  Tensor squared_norms() const override {
    return squared_tied_norms(lookup_.ids_, lookup_.g_, ghost_.a_, ghost_.g_);
  }
  void add_weighted(const Tensor& factors, const Tensor& sum) const override {
    lookup_.add_weighted(factors, sum);
    ghost_.add_weighted(factors, sum);
  }
  Tensor explicit_form() const override {
    return lookup_.explicit_form().add_(ghost_.explicit_form());
  }
  void make_finite(const Tensor& is_finite) override {
    lookup_.make_finite(is_finite);
    ghost_.make_finite(is_finite);
  }

 private:
  Lookup lookup_;
  Ghost ghost_;
};

class SomeColumns final : public ExampleGradients {
 public:
  SomeColumns(std::unique_ptr<ExampleGradients> own, std::int64_t first, std::int64_t count,
              std::int64_t columns)
      : own_(std::move(own)), first_(first), count_(count), columns_(columns) {}

  Tensor squared_norms() const override { return own_->squared_norms(); }
  void add_weighted(const Tensor& factors, const Tensor& sum) const override {
    const Tensor part = sum.view({-1, columns_}).narrow(1, first_, count_);
    // Only a ghost's product can write to rows that lie apart.
    if (dynamic_cast<const Ghost*>(own_.get()) != nullptr) return own_->add_weighted(factors, part);
    const Tensor total = at::zeros(part.sizes(), part.options());
    own_->add_weighted(factors, total.view(-1));
    part.add_(total);
  }
  Tensor explicit_form() const override {
    const Tensor part = own_->explicit_form().unflatten(1, {-1, count_});
    const Tensor whole = at::zeros({part.size(0), part.size(1), columns_}, part.options());
    whole.narrow(2, first_, count_).copy_(part);
    return whole.flatten(1);
  }
  void make_finite(const Tensor& is_finite) override { own_->make_finite(is_finite); }
  std::unique_ptr<ExampleGradients> by_person(PersonStarts starts) const override {
    return gradients_of_columns(own_->by_person(starts), first_, count_, columns_);
  }

 private:
  std::unique_ptr<ExampleGradients> own_;
  std::int64_t first_;
  std::int64_t count_;
  std::int64_t columns_;
};

}  // namespace

bool prefers_ghost_norms(std::int64_t positions, std::int64_t inputs, std::int64_t outputs) {
  const std::int64_t size = inputs * outputs;
  const std::int64_t saved = positions * (inputs + outputs);
  // Gradients that stay in the cache cost about as much as 24 multiplications for each value.
  const bool is_cheap_in_full = size <= 1 << 17 && positions * saved > 24 * size;
  return positions == 1 || (4 * saved < 3 * size && !is_cheap_in_full);
}

std::unique_ptr<ExampleGradients> gradients_of_columns(std::unique_ptr<ExampleGradients> gradients,
                                                       std::int64_t first, std::int64_t count,
                                                       std::int64_t columns) {
  return std::make_unique<SomeColumns>(std::move(gradients), first, count, columns);
}

std::unique_ptr<ExampleGradients> added_gradients(const ExampleGradients& a,
                                                  const ExampleGradients& b) {
  for (const auto& [first, second] : {std::pair(&a, &b), {&b, &a}}) {
    const auto* lookup = dynamic_cast<const Lookup*>(first);
    const auto* ghost = dynamic_cast<const Ghost*>(second);
    if (lookup != nullptr && ghost != nullptr) return std::make_unique<TiedTable>(*lookup, *ghost);
  }
  return explicit_gradients(a.explicit_form() + b.explicit_form());
}

std::unique_ptr<ExampleGradients> ExampleGradients::by_person(PersonStarts starts) const {
  return explicit_gradients(sums_by_person(explicit_form(), starts));
}

std::unique_ptr<ExampleGradients> ghost_gradients(const Tensor& input, const Tensor& grad_output) {
  return std::make_unique<Ghost>(input, grad_output);
}

std::unique_ptr<ExampleGradients> explicit_gradients(const Tensor& gradients) {
  return std::make_unique<Explicit>(gradients.reshape({gradients.size(0), -1}));
}

std::unique_ptr<ExampleGradients> transposed_gradients(const Tensor& gradients) {
  return std::make_unique<Transposed>(gradients);
}

std::unique_ptr<ExampleGradients> outer_product_gradients(const Tensor& input,
                                                          const Tensor& grad_output) {
  auto ghost = std::make_unique<Ghost>(input, grad_output);
  if (prefers_ghost_norms(input.size(1), input.size(2), grad_output.size(2))) return ghost;
  return explicit_gradients(ghost->explicit_form());
}

std::unique_ptr<ExampleGradients> lookup_gradients(const Tensor& ids, const Tensor& grad_output,
                                                   std::int64_t rows) {
  auto lookup = std::make_unique<Lookup>(ids, grad_output, rows);
  if (prefers_ghost_norms(ids.size(1), rows, grad_output.size(2))) return lookup;
  return explicit_gradients(lookup->explicit_form());
}

}  // namespace noisefloor
