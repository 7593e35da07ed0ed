#pragma once

#include <memory>

#include "engine/compute/tensor.h"

// The gradients of one parameter for each of n examples, held in whatever form is cheapest. This is
// book-keeping with mixed ghost norms (Bu, Wang, Zha and Karypis 2023).
namespace noisefloor {

/// Person i has the examples from starts[i] up to starts[i + 1].
using PersonStarts = std::span<const std::int64_t>;

class ExampleGradients {
 public:
  virtual ~ExampleGradients() = default;

  /// [n]. Where rounding could matter, it errs upwards.
  virtual Tensor squared_norms() const = 0;

  /// sum += Σᵢ factors[i] · gradient i. `sum` is flat.
  virtual void add_weighted(const Tensor& factors, const Tensor& sum) const = 0;

  /// [n, size of the parameter].
  virtual Tensor explicit_form() const = 0;

  /// Zeroes any NaN or infinity in the examples that are not `is_finite`, so that a factor of 0
  /// removes those examples. It may write to the tensors that were recorded, so call it only once
  /// every parameter's norms are known.
  virtual void make_finite(const Tensor& is_finite) = 0;

  /// One gradient for each person: the sum over their examples. It is quickest when persons with
  /// the same number of examples are adjacent.
  virtual std::unique_ptr<ExampleGradients> by_person(PersonStarts starts) const;
};

/// Whether Gram matrices cost clearly less than the gradients of a d×p weight used at T positions.
bool prefers_ghost_norms(std::int64_t positions, std::int64_t inputs, std::int64_t outputs);

/// Per-example gradients that are stored in full, as [n, …].
std::unique_ptr<ExampleGradients> explicit_gradients(const Tensor& gradients);

/// The same for a weight [p, d], as [n, d, p].
std::unique_ptr<ExampleGradients> transposed_gradients(const Tensor& gradients);

/// Gradient i is Σₜ grad_output[i, t] ⊗ input[i, t], for input [n, T, d] and grad_output [n, T, p].
std::unique_ptr<ExampleGradients> outer_product_gradients(const Tensor& input,
                                                          const Tensor& grad_output);

/// The same, but always with ghost norms, even where explicit gradients would be cheaper.
std::unique_ptr<ExampleGradients> ghost_gradients(const Tensor& input, const Tensor& grad_output);

/// For a weight with `columns` columns, of which `gradients` cover `count` from `first` on. The
/// other columns have none.
std::unique_ptr<ExampleGradients> gradients_of_columns(std::unique_ptr<ExampleGradients> gradients,
                                                       std::int64_t first, std::int64_t count,
                                                       std::int64_t columns);

/// For a parameter that is used twice: each example's two gradients, added up.
std::unique_ptr<ExampleGradients> added_gradients(const ExampleGradients& a,
                                                  const ExampleGradients& b);

/// Gradient i has grad_output[i, t] added to row ids[i, t] of a table with `rows` rows.
std::unique_ptr<ExampleGradients> lookup_gradients(const Tensor& ids, const Tensor& grad_output,
                                                   std::int64_t rows);

}  // namespace noisefloor
